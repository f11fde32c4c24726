"""`evaluate` beside its peers: python benchmarks/evaluate.py [NUMBER ...]"""

import sys

import inputs
import peers
import polars as pl
from harness import compare, print_header

import tidyeval_cd as te


def flat(data, prediction="p", type=None, **options):
    return lambda: te.evaluate(data, "y", prediction, type, nested=False, **options)


def plain():
    for millions in (3, 5):
        data = inputs.binomial(millions * 1_000_000)
        compare(f"binomial, {millions}M rows", flat(data), peers.binomial(data))


def many_groups():
    data = inputs.binomial(2_000_000, g=10_000)
    for name, peer in peers.binomial(data, "g").items():
        compare("binomial, 2M rows in 10,000 groups", flat(data, by="g"), {name: peer})


def difficulty():
    data = inputs.binomial(5_000_000)
    compare("with difficulty, 5M rows (peer without)", flat(data, difficulty_col="d"), peers.binomial(data))


def default_call():
    data = inputs.binomial(2_000_000, model=20).with_columns(inputs.as_text("model"))
    for library, frame in {"pandas": data.to_pandas(), "polars": data}.items():
        work = f"default call (nested), {library}, 2M rows, 20 text models"
        compare(work, lambda frame=frame: te.evaluate(frame, "y", "p", by="model"), peers.binomial(data, "model"))


def participants():
    data = inputs.binomial(3_000_000, id=100_000, model=5).with_columns(y=pl.col("id") % 2)

    def peer():
        return peers.polars_ds(data.group_by("model", "id").agg(pl.col("y").first(), pl.col("p").mean()), "model")

    compare("3M rows, 100,000 IDs, 5 models", flat(data, by="model", id_col="id"), {"polars + polars-ds": peer})


def multinomial():
    data = inputs.multinomial(500_000, 10)
    compare("multinomial, 500,000 rows, 10 classes", flat(data, data.columns[1:]), peers.one_vs_rest(data, 10))


def gaussian():
    data = inputs.gaussian(5_000_000, g=1_000)
    compare("gaussian, 5M rows, 1,000 groups", flat(data, by="g"), peers.gaussian(data, "g"))


def small():
    data = inputs.binomial(100).to_pandas()
    peer = {"scikit-learn": lambda: peers.scikit_learn(data["y"], data["p"])}
    compare("default call, pandas, 100 rows", lambda: te.evaluate(data, "y", "p"), peer, rounds=200)


if __name__ == "__main__":
    benchmarks = [plain, many_groups, difficulty, default_call, participants, multinomial, gaussian, small]
    print_header()
    for number in map(int, sys.argv[1:] or range(1, len(benchmarks) + 1)):
        benchmarks[number - 1]()
