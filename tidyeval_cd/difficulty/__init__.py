"""How hard each case is to classify. Only the modules that train networks import torch."""

from tidyeval_cd.difficulty.estimate import case_difficulty

__all__ = ["case_difficulty"]
