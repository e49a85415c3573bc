import sys

import wattmark
from wattmark.cli import main

wattmark.describes_options = False
sys.exit(main())
