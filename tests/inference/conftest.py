import numpy as np
import pytest
from scipy.special import expit, softmax


@pytest.fixture
def study():
    """Thirty participants with four rows each, and two models' predictions of every type."""
    rng = np.random.default_rng(3)
    person = np.repeat(np.arange(30), 4)
    y, kind = (person % 3 == 0).astype(int), person % 3
    shared = rng.normal(size=30)[person]
    value = 8 + shared + rng.normal(size=120)
    data = {"row": np.arange(120), "person": person, "site": np.where(person < 15, "north", "south")}
    data |= {"y": y, "kind": np.array(list("xyz"))[kind], "value": value}
    data |= {"hard": rng.uniform(0.1, 0.9, 120), "harder": rng.uniform(0.3, 1, 120), "w": rng.integers(1, 4, 120)}
    for model, skill in (("a", 1.2), ("b", 1.8)):
        data[model] = expit(skill * (y - 0.5) + 0.7 * shared + rng.normal(size=120)).round(2)
        data[f"{model}_value"] = value + rng.normal(size=120) / skill
        shares = softmax(skill * np.eye(3)[kind] + rng.normal(size=(120, 3)), axis=1)
        data |= {f"{model}_{label}": shares[:, i] for i, label in enumerate("xyz")}
    return data


@pytest.fixture(params=["binomial", "multinomial", "gaussian"])
def task(request):
    """The target column of each type, and each model's prediction columns."""
    return {
        "binomial": ("y", {model: model for model in "ab"}),
        "multinomial": ("kind", {model: {label: f"{model}_{label}" for label in "xyz"} for model in "ab"}),
        "gaussian": ("value", {model: f"{model}_value" for model in "ab"}),
    }[request.param]
