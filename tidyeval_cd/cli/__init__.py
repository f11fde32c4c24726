"""The `tidyeval` command."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from tidyeval_cd.cli.parser import build_parser, in_command_terms
from tidyeval_cd.errors import TidyEvalError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status: 0, 1 for input that cannot be used, or 2 for wrong options."""
    options = vars(build_parser().parse_args(arguments))
    # Imported late, so that --help and mistakes in the options are answered at once.
    from polars.exceptions import PolarsError

    from tidyeval_cd.cli.commands import run

    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            run(options)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        _say("interrupted")
        return 130
    except MemoryError:
        _say("error: out of memory")
        return 1
    except (TidyEvalError, OSError, PolarsError) as error:
        _say(f"error: {in_command_terms(str(error))}")
        return 1
    return 0


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say(f"warning: {in_command_terms(str(message))}")


def _say(message: str) -> None:
    print("tidyeval:", " ".join(message.splitlines()), file=sys.stderr)
