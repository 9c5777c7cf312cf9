"""Open a saved result of any kind."""

from pathlib import Path
from typing import Any

# Importing an estimator registers its kind of result.
from bayesresid import baselines  # noqa: F401
from bayesresid.estimators import mixture, stack  # noqa: F401
from bayesresid.results import groups, storage  # noqa: F401


def load(path: str | Path) -> Any:
    """The result that `save` wrote. The file holds numbers and text, and no code is run from it."""
    return storage.read(Path(path))
