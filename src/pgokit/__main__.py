"""`python -m pgokit`."""

import sys

from pgokit.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
