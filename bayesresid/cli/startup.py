"""Start and end the process quickly: in a typical fit, imports cost more than sampling does.

These change the whole interpreter, so only the command does them, and never the library.
"""

import gc
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """Libraries create a million lasting objects, which are not worth searching for garbage."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.freeze()  # or the interpreter would search them all several times on its way out


def trim_imports() -> None:
    """Spare a fit the packages that its libraries would import and not use."""
    # Where Dask's client is installed, xarray imports it only to ask whether a cluster is running.
    sys.modules.setdefault("distributed", None)  # type: ignore[arg-type]
    # nutpie imports ArviZ, and with it pyplot, for a conversion that is never asked of it.
    _defer("arviz")
    # As it loads, this looks through every module for every frame of the stack. Both are few now.
    importlib.import_module("arviz_base")


def _defer(name: str) -> None:
    """Let `import name` succeed at once, and run the package when something in it is first used.

    `importlib.util.LazyLoader` will not do, since an import statement alone sets it off.
    """
    spec: Any = importlib.util.find_spec(name)
    module: Any = importlib.util.module_from_spec(spec)

    def load(attribute: str) -> Any:
        del module.__getattr__
        spec.loader.exec_module(module)
        return getattr(module, attribute)

    module.__getattr__ = load
    sys.modules.setdefault(name, module)
