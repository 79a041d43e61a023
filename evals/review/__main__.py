import sys

from evals.review.command import main

sys.exit(main())
