"""The examples in docstrings run as written."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PATHS = sorted(path for path in (ROOT / "tidyeval_cd").rglob("*.py") if ">>> " in path.read_text("utf-8"))
MODULES = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in PATHS]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name):
    runner = doctest.DebugRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for test in doctest.DocTestFinder().find(import_module(name)):
        try:
            runner.run(test)
        except doctest.UnexpectedException as failure:
            raise failure.exc_info[1] from None
        except doctest.DocTestFailure as failure:
            pytest.fail(f"{failure.example.source}should give\n{failure.example.want}but gave\n{failure.got}")
    assert runner.tries > 0
