"""`python -m bayesresid` is the `bayesresid` command."""

import sys

from bayesresid.cli import main

if __name__ == "__main__":
    sys.exit(main())
