import sys

from toksplit.cli import main

sys.exit(main())
