"""The `bayesresid` command. Nothing heavy is imported until the arguments have been checked."""

import os
import sys
from collections.abc import Sequence

from bayesresid.cli import commands, preflight, startup
from bayesresid.cli.messages import as_flags
from bayesresid.cli.options import build_parser, flags_of
from bayesresid.cli.spec import parse
from bayesresid.errors import DataError

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Without `argv`, the process is its own."""
    if argv is not None:
        return _run(argv, own_process=False)
    with startup.rare_collections():
        return _run(sys.argv[1:], own_process=True)


def _run(argv: Sequence[str], *, own_process: bool) -> int:
    parser, subparsers = build_parser()
    flags: dict[str, str] = {}
    try:
        command, options = parse(parser, subparsers, argv)
        # A study's messages speak of its spec, whose keys are not flags.
        flags = {} if command == "study" else flags_of(subparsers[command])
        getattr(preflight, command)(options)
        if own_process and command in ("fit", "demo"):
            startup.trim_imports()
        status = getattr(commands, command)(options)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as after `| head`, which is no error to speak of
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except DataError as error:
        message = as_flags(str(error), flags)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except KeyboardInterrupt:
        print("\nbayesresid: interrupted.", file=sys.stderr)
        return INTERRUPTED
    print(f"bayesresid: error: {message}", file=sys.stderr)
    return BAD_INPUT
