"""The software behind a result, as a paper should state it."""

import platform
from functools import cache
from importlib.metadata import version

_LIBRARIES = ("bayesresid", "PyMC", "PyTensor", "nutpie", "ArviZ", "NumPy", "SciPy")


@cache
def installed_versions() -> dict[str, str]:
    return {"Python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
