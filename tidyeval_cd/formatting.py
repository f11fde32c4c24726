"""Values as people read them, on a terminal or a page."""

import math


def format_value(value: object, digits: int = 4, *, scale: float | None = None) -> str:
    """A number to `digits` decimals, in scientific notation if they would hide it; NA if missing.

    Numbers that stand together pass the largest as `scale`, which then decides the notation of all.
    """
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "NA"
    if not isinstance(value, float):
        return str(value)
    size = abs(value) if scale is None else scale
    is_extreme = value != 0 and not 10.0 ** (1 - digits) <= size < 1e9
    return f"{value:.{digits - 2}e}" if is_extreme else f"{value:.{digits}f}"
