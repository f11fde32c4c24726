"""Check `item_difficulty` against a known truth, and time it.

python benchmarks/difficulty_items.py bias     # Hard Accuracy by estimated difficulties, less that by the true ones
python benchmarks/difficulty_items.py coverage # of the 95% intervals of Hard Accuracy
python benchmarks/difficulty_items.py gaps     # designs in which not every model saw every case
python benchmarks/difficulty_items.py speed    # beside girth, after `pip install girth`
python benchmarks/difficulty_items.py memory   # 200 models by 20,000 cases
"""

import argparse
import resource
from functools import partial

import numpy as np
import pandas as pd
from difficulty_flips import print_rows
from harness import cpu_seconds
from scipy.special import expit

import tidyeval_cd as te

# For each kind of benchmark, the log odds that the average model gets each case right.
KINDS = {
    "All cases alike": lambda random, cases: np.full(cases, 1.0),
    "Normal": lambda random, cases: random.normal(1, 1.5, cases),
    "Most easy, some hopeless": lambda random, cases: random.choice([5, 0.5, -4], cases, p=[0.7, 0.2, 0.1]),
}
# The chance that each answer is seen, given which are by strong models and which are to cases that all get.
DESIGNS = {
    "Complete": lambda *_: 1,
    "A third of the answers, at random": lambda *_: 1 / 3,
    "Strong and weak models share a tenth of the cases": lambda data, is_strong, is_shared: (
        is_shared | (is_strong == (data["case"] % 2 == 0))
    ),
    "The same, and the strong get the hard ones": lambda data, is_strong, is_shared: (
        is_shared | (is_strong == (data["truth"] > data["truth"].median()))
    ),
}


def simulate(models, cases, kind="Normal", seed=0):
    """A long frame of marks, in which `truth` is the chance that one of these models misses the case."""
    random = np.random.default_rng(seed)
    abilities, ease = random.normal(0, 0.7, models), KINDS[kind](random, cases)
    slopes = 1 if kind == "All cases alike" else random.lognormal(0, 0.3, cases)
    chances = expit(ease + slopes * abilities[:, None])
    model, case = np.indices(chances.shape, np.int32).reshape(2, -1)
    marks = (random.random(chances.shape) < chances).ravel().astype(np.int8)
    columns = {"model": model, "case": case, "mark": marks, "truth": 1 - chances.mean(axis=0)[case]}
    return pd.DataFrame(columns).assign(ability=abilities[model], chance=chances.ravel())


def rate(data, **options):
    return te.item_difficulty(data, "mark", type="correctness", case_col="case", **options)


def bias(kind, models, runs=40):
    """For the mean over the models, and for the model that is furthest off when they are ordered by ability."""
    cells = []
    for method in "share", "irt":
        gaps = []
        for seed in range(runs):
            rated = rate(simulate(models, 500, kind, seed), method=method)
            options = {"type": "correctness", "by": "ability", "metrics": ["Hard Accuracy"], "nested": False}
            ours, true = (te.evaluate(rated, "mark", difficulty_col=d, **options) for d in ("difficulty", "truth"))
            gaps.append(ours["Hard Accuracy"] - true["Hard Accuracy"])
        cells.append(f"{np.mean(gaps):+.3f} ({max(np.mean(gaps, axis=0), key=abs):+.3f})")
    return [kind, str(models), *cells]


def coverage(kind, models, runs=100):
    """How often the interval of Hard Accuracy holds its value under the true difficulties of endless cases."""
    hits = []
    for seed in range(runs):
        # A seed gives the same models for any number of cases.
        many = simulate(models, 50_000, kind, seed)
        truth = (many["truth"] * many["chance"]).groupby(many["model"]).sum() / (many["truth"].sum() / models)
        options = {"by": "model", "difficulty_col": "difficulty", "metrics": ["Hard Accuracy"], "n_boot": 500}
        found = te.confidence_intervals(rate(simulate(models, 300, kind, seed)), "mark", type="correctness", **options)
        hits.append(truth.between(found["Lower"], found["Upper"]).mean())
    return [kind, str(models), f"{np.mean(hits):.3f}"]


def gaps(design, runs=10):
    """The root mean squared distance from the true difficulties."""
    errors = []
    for seed in range(runs):
        data, random = simulate(40, 500, seed=seed), np.random.default_rng([seed, 1])
        seen = DESIGNS[design](data, data["ability"] > data["ability"].median(), data["case"] % 10 == 0)
        data = data[random.random(len(data)) < seen]
        rated = (rate(data, method=method).groupby("case").first() for method in ("share", "irt"))
        errors.append([np.mean((each["difficulty"] - each["truth"]) ** 2) for each in rated])
    return [design, *(f"{error:.3f}" for error in np.sqrt(np.mean(errors, axis=0)))]


def speed():
    from girth import twopl_mml

    data = simulate(100, 300)
    ours = min(cpu_seconds(partial(rate, data)) for _ in range(5))
    theirs = cpu_seconds(partial(twopl_mml, data.pivot(index="case", columns="model", values="mark").to_numpy(int)))
    print(f"100 models by 300 cases: {ours * 1000:.1f} ms; girth's twopl_mml {theirs:.1f} s; {theirs / ours:,.0f}x")


def memory():
    rate(simulate(10, 100))
    seconds = cpu_seconds(partial(rate, simulate(200, 20_000)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"200 models by 20,000 cases: {seconds:.1f} s, and {peak:.2f} GiB for the whole process")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["bias", "coverage", "gaps", "speed", "memory"])
    part = parser.parse_args().part
    if part == "bias":
        print_rows(["Cases", "Models", "share", "irt"], (bias(kind, n) for kind in KINDS for n in (3, 5, 20)))
    elif part == "coverage":
        print_rows(["Cases", "Models", "Coverage"], (coverage(kind, 5) for kind in KINDS))
    elif part == "gaps":
        print_rows(["Design", "share", "irt"], map(gaps, DESIGNS))
    else:
        speed() if part == "speed" else memory()
