"""One model over a set of folds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cross_validation.fitting import Fit, Split
from tidyeval_cd.cross_validation.folds import Fold


@dataclass(frozen=True)
class Run:
    """One model over a set of folds, with the fit and the training scores of each. `size` is a learning curve's."""

    name: Any
    folds: Sequence[Fold]
    scores_training: bool
    size: int | None = None
    # The folds that are held out together as well, for ranking, and their fits.
    joint: Sequence[Fold] = ()
    # The repeats whose fits all keep their predictions of their training rows, also for ranking.
    overviewed: Collection[int] = ()
    # Where several numbers of folds are compared, this run's.
    n_folds: int | None = None
    keeps_models: bool = False
    joint_fits: list[tuple[Fold, Fit]] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    train_scores: list[Array] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return all(fit.error is None for fit in self.fits)

    def describe(self, folds: Sequence[Fold]) -> str:
        """This model and some of its folds, for a message."""
        size = "" if self.size is None else f" at training size {self.size:,}"
        count = "" if self.n_folds is None else f" with {self.n_folds:,} folds"
        return f"Model {self.name!r}{size}{count} in {describe_folds(folds, self.folds)}"

    def n_predicted(self, n_rows: int) -> int:
        """How many predictions its fits keep."""
        return sum(n_rows if fold.repeat in self.overviewed else fold.test.size for fold in (*self.folds, *self.joint))

    def split(self, fold: Fold, is_joint: bool, n_rows: int) -> Split:
        predicts_train = (self.scores_training and not is_joint) or fold.repeat in self.overviewed
        return Split(
            fold.training_rows(n_rows), fold.test, is_joint, predicts_train, self.keeps_models and not is_joint
        )


def describe_folds(folds: Sequence[Fold], among: Sequence[Fold]) -> str:
    is_repeated = among[-1].repeat > 0
    shown = [f"fold {fold.label!r}" + f" of repeat {fold.repeat + 1}" * is_repeated for fold in folds[:5]]
    return ", ".join(shown) + (f" and {len(folds) - 5:,} more" if len(folds) > 5 else "")
