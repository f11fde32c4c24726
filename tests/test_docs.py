"""The Python blocks of the manual and the README run as written, in order, in one namespace for each page.

A block that needs the reader's own data or a cluster starts with a comment such as `# Needs your own file.`, and is
only compiled. A text block right after one must show the value of its last line.
"""

import ast
import re
import shutil
import textwrap
from pathlib import Path

import pandas as pd
import pytest

import tidyeval_cd as te

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```(?:\n\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
NOT_RUN = "# Needs "
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]


def run_page(page):
    text = page.read_text("utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        source = textwrap.dedent(block[1])
        # The padding makes a traceback name the line of the page.
        tree = ast.parse("\n" * text.count("\n", 0, block.start(1)) + source)
        if source.startswith(NOT_RUN):
            continue
        last = tree.body.pop() if block[2] and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, page, "exec"), namespace)
        if last:
            assert_shown(eval(compile(ast.Expression(last.value), page, "eval"), namespace), block[2])
    return namespace


def assert_shown(value, shown):
    """Another processor may round the last digit the other way."""
    found = value.to_string() if isinstance(value, pd.DataFrame) else str(value)
    assert len(found.split()) == len(shown.split()), found
    for word, expected in zip(found.split(), shown.split(), strict=True):
        if word != expected:
            decimals = re.fullmatch(r"-?\d+\.(\d+)", expected)
            assert decimals and abs(float(word) - float(expected)) < 1.5 * 10 ** -len(decimals[1]), found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    run_page(page)


def test_blocks_share_a_namespace_and_only_marked_ones_are_left_out(tmp_path):
    page = tmp_path / "page.md"
    blocks = ["ran = [1]", "# Needs a cluster.\nran.append(2)", "# A remark.\nran.append(3)"]
    page.write_text("".join(f"Text.\n\n```python\n{block}\n```\n" for block in blocks))
    assert run_page(page)["ran"] == [1, 3]


def test_an_output_that_is_out_of_date_fails(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\n0.5 + 0.25\n```\n\n```text\n0.70\n```\n")
    with pytest.raises(AssertionError, match=r"0\.75"):
        run_page(page)


def test_a_failure_names_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("- An item:\n\n  ```python\n  import tidyeval_cd as te\n  te.list_metrics('survival')\n  ```\n")
    with pytest.raises(te.InputError) as failure:
        run_page(page)
    assert [entry.lineno + 1 for entry in failure.traceback if entry.path == page] == [5]


@pytest.mark.parametrize("vignette", sorted(ROOT.glob("vignettes/*.md")), ids=lambda vignette: vignette.stem)
def test_vignette_is_in_the_manual_and_has_a_small_picture(vignette):
    assert f"generated/{vignette.stem}\n" in (ROOT / "docs/index.md").read_text("utf-8")
    assert (ROOT / f"docs/pictures/{vignette.stem}.png").stat().st_size < 80_000
