"""Example data. `data/README.md` gives the credits and licences."""

from tidyeval_cd.datasets.simulations import simulated
from tidyeval_cd.datasets.stored import (
    musicians,
    participant_predictions,
    participant_scores,
    predicted_musicians,
    wa_churn,
)

__all__ = ["musicians", "participant_predictions", "participant_scores", "predicted_musicians", "simulated", "wa_churn"]
