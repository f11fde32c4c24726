"""Whether a plot of curves gets confidence bands, and how they are drawn."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import plotnine as p9

from tidyeval_cd.checks import check_flag
from tidyeval_cd.errors import InputError
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.plots.layout import MAX_PANELS, N_CLASSES, PANEL, SERIES, Layout
from tidyeval_cd.plots.over_classes import SPREAD, joins_classes
from tidyeval_cd.plots.plot_call import PlotCall
from tidyeval_cd.results.opening import open_study

BAND_ENDS = ["Lower", "Upper"]
# More bands than this in a panel hide each other.
_MOST_BANDS = 3


@dataclass(frozen=True)
class Bands:
    """A plot's call, and its `intervals`. None leaves it to the plot."""

    call: PlotCall
    is_wanted: bool | None

    @classmethod
    def of(cls, call: PlotCall, intervals: bool | None, purpose: Purpose, by_class: bool | None = None) -> "Bands":
        """Make the call compute bands if they are wanted, or by default if the data allows them and they may fit."""
        is_wanted = None if intervals is None else check_flag("intervals", intervals)
        if is_wanted is False or not call.has_cases:
            return cls(call, is_wanted)
        if is_wanted is None:
            # Data that does not say which rows are independent still has a curve. Any other error comes again.
            with suppress(InputError):
                study = open_study(call.data, call.design(), replace(purpose, needs_units=True))
                has_bands = _may_fit(study) and not joins_classes(study, by_class)
                return cls(PlotCall(study, options=call.options, own={"intervals": has_bands}), None)
            return cls(call, None)
        return cls(replace(call, own={"intervals": True}), True)

    def are_drawn(self, layout: Layout) -> bool:
        table = layout.table
        if not set(BAND_ENDS) <= set(table):
            if self.is_wanted:
                raise InputError(
                    "intervals=True needs the cases, or the columns Lower and Upper. Pass the raw data, a result with "
                    "its Predictions, or a curve that was computed with intervals=True."
                )
            return False
        return has_few_curves(layout) if self.is_wanted is None else self.is_wanted


def has_few_curves(layout: Layout) -> bool:
    return bool(layout.table.groupby(PANEL, observed=True)[SERIES].nunique().max() <= _MOST_BANDS)


def _may_fit(study: Study) -> bool:
    n_curves = sum(part.groups.size * len(part.cases.scored_classes) for part in study.parts)
    return n_curves <= _MOST_BANDS * MAX_PANELS and not study.lacks_weight_type


def ribbons(table: pd.DataFrame) -> Any:
    """A band for each series. Together they stay light enough for the lines to show."""
    table = table.dropna(subset=BAND_ENDS)
    if table.empty:
        return None
    alpha = 0.22 if table[SERIES].nunique() == 1 else 0.15
    ends = p9.aes(ymin="Lower", ymax="Upper", fill=SERIES, group=SERIES)
    return p9.geom_ribbon(ends, table, alpha=alpha, show_legend=False)


def class_spread(layout: Layout) -> list[Any]:
    """The shading and the caption of a mean curve."""
    table = layout.table
    if N_CLASSES not in table:
        return []
    ends = table.assign(**{end: table[name] for end, name in zip(BAND_ENDS, SPREAD, strict=True)})
    is_shaded = has_few_curves(layout)
    caption = f"The mean of {table[N_CLASSES].max():,} classes, each against the rest."
    caption += "\nThe shading holds the middle 80% of the classes." * is_shaded
    shading = ribbons(ends) if is_shaded else None
    return [p9.labs(caption=caption), *([] if shading is None else [shading])]
