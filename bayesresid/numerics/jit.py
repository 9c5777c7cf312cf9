"""C functions that Numba compiles once and keeps in PyTensor's cache directory."""

import hashlib
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numba
from numba.extending import intrinsic

_PACKAGE = Path(__file__).parents[1]


@cache
def source_key(*patterns: str) -> str:
    """A hash of the package's files that match, and of the compilers' versions.

    Numba notices edits only to the file of the cached function itself, and would go on
    serving the old code of everything that the function calls.
    """
    digest = hashlib.sha256()
    for pattern in patterns:
        for path in sorted(_PACKAGE.glob(pattern)):
            digest.update(path.read_bytes())
    for library in ("numba", "pytensor", "pymc"):
        digest.update(version(library).encode())
    return digest.hexdigest()


def compile_c(source: str, names: dict[str, Any], signature: Any, key: str | None) -> Any:
    """Compile the function `entry` in `source`, or load it if `key` has been compiled before."""
    from pytensor import config
    from pytensor.link.numba.cache import compile_numba_function_src

    keep = key is not None and config.numba__cache
    digest = hashlib.sha256(f"{key}{source}".encode()).hexdigest() if keep else None
    function: Callable[..., Any] = compile_numba_function_src(
        source, "entry", {"__name__": __name__, "pointer": pointer, **names}, cache_key=digest
    )
    return numba.cfunc(signature, cache=keep, error_model="numpy")(function)


@intrinsic
def pointer(_: Any, address: Any) -> Any:
    """An integer address as a pointer, for `numba.carray`."""
    void = numba.types.voidptr

    def generate(context: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(void))

    return void(address), generate
