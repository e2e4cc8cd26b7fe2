"""`python -m pc_perception` is `pc-perception`."""

import sys

from pc_perception.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
