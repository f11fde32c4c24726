"""The tallies of a whole lazy frame, from what its batches gave back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.threads import Memo
from tidyeval_cd.cases import Cases
from tidyeval_cd.engines.counts import Counted
from tidyeval_cd.engines.rankings import Ranked, Swept, ranking_of
from tidyeval_cd.errors import InputError
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.tallies import Tallies
from tidyeval_cd.tallies.ranking import Ranking


class WholeTallies(Tallies):
    """Counts come from the weighted cases, and rankings are ready made."""

    def __init__(self, counted: Counted, rankings: Mapping[Ranked, Any], variance: Array | None = None) -> None:
        super().__init__(counted.cells)
        self._rankings = rankings
        # The moments are in the measures already.
        known: dict[str, Any] = {"is_counted": counted.is_counted, "probabilities": None, "residuals": None}
        known |= {"pooled_ranking": rankings.get(Ranked("pooled"))}
        if variance is not None:
            known["auc_variance"] = np.where(counted.is_counted, variance, np.nan)
        vars(self).update(known)

    def rank(self, position: int | None, grouping: Grouping, *, by_difficulty: bool = False) -> Ranking:
        return self._rankings[Ranked("plain" if grouping is self.grouping else "balanced", position)]


class _Areas:
    """The areas of a ranking. Its rows are only blocks of the cases, so a formula may not see them."""

    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking

    def __getattr__(self, name: str) -> Any:
        if name in ("auc", "d_auc", "average_precision", "pr_auc", "auc_variance"):
            return getattr(self._ranking, name)
        raise InputError(
            f"A formula reads the ranking's {name!r}, which a lazy frame does not have in memory. "
            "Write it with auc, average_precision and pr_auc, or collect the frame."
        )


def exact_areas(swept: Mapping[Ranked, Swept], grid: int | None) -> dict[Ranked, Any]:
    def exact(key: Ranked) -> Ranking:
        ranking = ranking_of(swept[key].blocks, None if key.on_grid else grid)
        vars(ranking)["totals"] = swept[key].sums
        if key._replace(on_grid=True) in swept and not key.on_grid:
            vars(ranking)["on_grid"] = exact(key._replace(on_grid=True))
        return ranking

    return {key: _Areas(exact(key)) for key in swept if not key.on_grid}


@dataclass(frozen=True)
class WholeStudy(Study):
    """A study with a single part, whose tallies are ready made."""

    whole: Any = None

    def tallies(self, cases: Cases, sorts: Memo | None = None) -> Tallies:
        return self.whole
