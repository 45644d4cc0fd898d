import sys

from pbconform.cli import main

sys.exit(main())
