"""Simulate participant_predictions.csv: python data/make_participant_predictions.py"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

N_PARTICIPANTS, N_VISITS = 60, 4

random = np.random.default_rng(3)
is_ill = np.repeat(random.permutation(N_PARTICIPANTS) < 24, N_VISITS)
sign = np.where(is_ill, 1, -1)
marker = 0.9 * sign + np.repeat(random.normal(size=N_PARTICIPANTS), N_VISITS)
visits = pd.DataFrame(
    {
        "participant": np.repeat([f"P{number:02}" for number in range(1, N_PARTICIPANTS + 1)], N_VISITS),
        "visit": np.tile(np.arange(1, N_VISITS + 1), N_PARTICIPANTS),
        "diagnosis": np.where(is_ill, "yes", "no"),
        # The chance that someone who knew the marker, and even odds beforehand, would be wrong.
        "difficulty": expit(-1.8 * sign * marker).round(3),
    }
)
# One model reads the marker with noise. The other also sees the diagnosis, but misjudges whole participants.
logits = {
    "logistic": 1.8 * marker + random.normal(size=is_ill.size),
    "forest": 0.3 * marker
    + sign
    + np.repeat(random.normal(scale=1.2, size=N_PARTICIPANTS), N_VISITS)
    + random.normal(scale=0.6, size=is_ill.size),
}
rows = pd.concat(visits.assign(model=model, probability=expit(logit).round(3)) for model, logit in logits.items())
columns = ["model", "participant", "visit", "diagnosis", "probability", "difficulty"]
rows[columns].to_csv(Path(__file__).with_name("participant_predictions.csv"), index=False)
