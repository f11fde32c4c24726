"""How much is held at a time, and the sizes past which a lazy frame is refused."""

from tidyeval_cd.errors import LimitError

# The values in one batch, over all its columns and models.
BATCH_VALUES = 4_000_000
# The cases that are sorted together.
RANGE_ROWS = 1_000_000
# The cells of all the confusion matrices, up to which they are counted during the pass that sorts.
RIDING_CELLS = 20_000
# What polars and DuckDB may regroup in memory. More goes to a temporary file.
UNSPILLED_BYTES = 128 << 20
# The points of a whole ROC column, roughly, beyond which they are thinned.
CURVE_POINTS = 1_000_000

MAX_GROUPS = 2_000_000
# Rows that come back from the engine: occupied cells of confusion matrices, or observations.
MAX_RETURNED = 10_000_000
# How many batches' worth of rows may have to be held together because they share IDs.
MAX_BATCHES_TOGETHER = 16


def check_size(size: int, limit: int, what: str, remedy: str) -> None:
    if size > limit:
        raise LimitError(f"There are more than {limit:,} {what}, the limit for a lazy frame. {remedy}")
