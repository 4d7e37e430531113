"""`python -m proflens`."""

import sys

from proflens.cli import main

if __name__ == "__main__":
    sys.exit(main())
