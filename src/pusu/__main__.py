"""`python -m pusu` is the `pusu` command."""

import sys

from pusu.cli.main import main

sys.exit(main())
