"""`python -m tidyeval_cd` is the `tidyeval` command."""

from tidyeval_cd.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
