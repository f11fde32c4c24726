import pytest

import tidyeval_cd as te
from tests.reporting.pages import Page
from tidyeval_cd.reporting import figures


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Makes a report and reads it back. Plots take most of the time, so they are left out unless asked for."""

    def write(*arguments, plots=None, **options):
        with monkeypatch.context() as patch:
            if plots is None:
                patch.setattr(figures, "_draw", lambda plan: [])
            elif plots == "built":
                patch.setattr(figures, "_as_svg", lambda plot: "")
            return Page(te.report(*arguments, **{"path": tmp_path / "report.html", "n_boot": 50, **options}))

    return write
