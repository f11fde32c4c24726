"""What a new user does first, run by .ci/installed."""

from importlib.util import find_spec

import pandas as pd

import tidyeval_cd as te

assert "site-packages" in te.__file__
assert find_spec("torch") is None

musicians = te.datasets.predicted_musicians()
result = te.evaluate(musicians, "Target", [*"ABCD"], by="Classifier")
is_right = musicians["Target"] == musicians["Predicted Class"]
pd.testing.assert_series_equal(
    result.set_index("Classifier")["Overall Accuracy"],
    is_right.groupby(musicians["Classifier"]).mean(),
    check_names=False,
)
hardest = te.most_challenging(musicians, "Target", [*"ABCD"], obs_id_col="ID", by="Classifier")
assert hardest.groupby("Classifier").size().tolist() == [9, 9, 9]

scores = te.datasets.participant_scores()
scores["predicted"] = scores.groupby("session")["score"].transform("mean")
assert te.evaluate(scores, "score", "predicted", by="participant")["N"].tolist() == [3] * 10
assert len(te.most_challenging(scores, "score", "predicted", obs_id_col="participant", threshold=0.2)) == 2
print("The installed package does the main job.")
