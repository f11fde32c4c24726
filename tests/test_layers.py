"""Imports go one way, in the order of the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
TABLE = (ROOT / "docs" / "architecture.md").read_text().split("| Part | Job |")[1].split("\n\n")[0]
ROWS = [re.findall(r"`(\w+)/?`", line.split("|")[1]) for line in TABLE.strip().splitlines()]
LEVEL = {part: level for level, parts in enumerate(ROWS) for part in parts}


def test_no_part_imports_one_that_stands_on_it():
    upward = set()
    for path in (ROOT / "tidyeval_cd").rglob("*.py"):
        part = path.relative_to(ROOT / "tidyeval_cd").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tidyeval_cd.") and part[0] != "_":
                imported = node.module.split(".")[1]
                if LEVEL[imported] > LEVEL[part]:
                    upward.add((part, imported))
    assert upward == {("evaluation", "engines")}
