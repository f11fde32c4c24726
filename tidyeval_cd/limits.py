"""The sizes past which a call is refused."""

from tidyeval_cd.errors import LimitError

# A sort key holds a row number twice over, with two bits to spare.
MAX_ROWS = 2**30
# Past this many classes, tables leave out what is empty.
MOST_DENSE_CLASSES = 1000
MAX_CLASSES = 10_000
# More whole numbers than this are never taken for classes unasked.
SURELY_CLASSES = 10
# Groups times classes in a tally, IDs times classes in a vote, or rows of a nested table.
MAX_CELLS = 200_000_000


def check_rows(n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise LimitError(
            f"This call would hold {n_rows:,} cases in memory, and the limit is {MAX_ROWS:,}. "
            "Pass a lazy frame, or evaluate fewer models at a time."
        )


def check_cells(n_cells: int, what: str, remedy: str) -> None:
    if n_cells > MAX_CELLS:
        raise LimitError(f"{what} would take {n_cells:,} cells, and the limit is {MAX_CELLS:,}. {remedy}")
