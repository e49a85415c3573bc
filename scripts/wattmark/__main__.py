import sys

from wattmark.cli import main

sys.exit(main())
