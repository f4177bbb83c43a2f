"""``python -m segment``."""

import sys

from segment.cli import main

sys.exit(main())
