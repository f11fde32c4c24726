"""Sphinx settings. After pip install ".[docs,difficulty]", run: sphinx-build -W docs docs/_build"""

import os
import shutil
from pathlib import Path

import tidyeval_cd as te

DOCS = Path(__file__).parent
GENERATED = DOCS / "generated"

project = "tidyeval_cd"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "generated/*.txt"]
html_theme = "furo"
html_title = project
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
nb_execution_mode = "auto"
# A cell that fails is a warning that shows its traceback, and -W makes that an error.
nb_execution_show_tb = True
nb_execution_timeout = 600
nb_execution_in_temp = True
# Progress bars stay off the pages. So that a warning is not lost with them, it stops the vignette.
nb_output_stderr = "remove"
os.environ["PYTHONWARNINGS"] = "error::UserWarning,error::RuntimeWarning"


def api_reference():
    entries = []
    for name in sorted(set(te.__all__) - {"datasets"}, key=lambda name: (name[0].isupper(), name)):
        kind = "class" if isinstance(getattr(te, name), type) else "function"
        entries.append(f".. auto{kind}:: tidyeval_cd.{name}\n")
    entries += [f".. autofunction:: tidyeval_cd.datasets.{name}\n" for name in te.datasets.__all__]
    return "\n".join(entries)


def metric_tables():
    lines = []
    for task, metrics in te.list_metrics().groupby("Type", sort=False):
        lines += [f"## {task.title()}\n", "| Metric | Definition | Better | Aliases | Other forms |", "|---" * 5 + "|"]
        for _, forms in metrics.groupby("Description", sort=False):
            names = [f"**{line.Metric}**" if line.Default else line.Metric for line in forms.itertuples()]
            first = forms.iloc[0]
            definition = first["Description"] + (f" ({first['Average']})" if first["Average"] else "")
            lines.append(
                f"| {names[0]} | {definition} | {first['Better']} | {first['Aliases']} | {', '.join(names[1:])} |"
            )
        lines.append("")
    return "\n".join(lines)


def relink(app, name, source):
    """A vignette's links to the manual are written to work from vignettes/."""
    if name.startswith("generated/"):
        source[0] = source[0].replace("](../docs/", "](../")


def setup(app):
    app.connect("source-read", relink)


# Sphinx reads only what lies below this folder.
shutil.copytree(DOCS.parent / "vignettes", GENERATED, dirs_exist_ok=True)
(GENERATED / "api.txt").write_text(api_reference())
(GENERATED / "metrics.txt").write_text(metric_tables())
