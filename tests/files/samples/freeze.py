"""Write one small table in the formats that the tests have no writer for. Needs xlwt, odfpy and ReadStat's command."""

import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import pyreadstat
import xlwt

FOLDER = Path(__file__).parent
ROWS = [["ID", "Site", "Y", "P"], ["007", "Tromsø", 1, 0.25], ["7", None, 0, 0.123456789], ["8", "Oslo", None, 1]]
TITLED = [["Pilot study", None, None, None], [None] * 4, *ROWS]

if __name__ == "__main__":
    book = xlwt.Workbook()
    sheet = book.add_sheet("Scores")
    for row, cells in enumerate(TITLED):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(FOLDER / "scores.xls")
    pd.DataFrame(TITLED).to_excel(FOLDER / "scores.ods", header=False, index=False)
    with tempfile.TemporaryDirectory() as folder:
        pyreadstat.write_dta(pd.DataFrame(ROWS[1:], columns=ROWS[0]), stata := f"{folder}/scores.dta")
        subprocess.run(["readstat", "-f", stata, FOLDER / "scores.sas7bdat"], check=True)
