"""The `bayesresid` command. Nothing heavy is imported until the arguments have been checked."""

import gc
import sys
from collections.abc import Sequence

from bayesresid.cli import commands
from bayesresid.cli.messages import as_flags
from bayesresid.cli.options import build_parser, flags_of
from bayesresid.cli.spec import parse
from bayesresid.errors import DataError

BAD_INPUT, INTERRUPTED = 2, 130

# The libraries create a million lasting objects as they load, and at the usual threshold the
# collector would search them for garbage again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Without `argv` it owns the process."""
    if argv is not None:
        return _run(argv)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = _run(sys.argv[1:])
    gc.freeze()  # or the interpreter would search them all several times on its way out
    return status


def _run(argv: Sequence[str]) -> int:
    parser, subparsers = build_parser()
    flags: dict[str, str] = {}
    try:
        command, options = parse(parser, subparsers, argv)
        flags = flags_of(subparsers[command])
        return getattr(commands, command)(options)
    except DataError as error:
        message = as_flags(str(error), flags)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except KeyboardInterrupt:
        print("\nbayesresid: interrupted.", file=sys.stderr)
        return INTERRUPTED
    print(f"bayesresid: error: {message}", file=sys.stderr)
    return BAD_INPUT
