import openpyxl
import pandas as pd
import pytest

from msft_trainer.data.table_writer import write_table
from msft_trainer.errors import UsageError

CELLS = ["=1+1", "+a", "-b", "@c", "\t=d", "-1", "a=b"]


def test_a_spreadsheet_gets_no_formula_and_keeps_its_numbers(tmp_path):
    write_table(pd.DataFrame({"=h": CELLS, "n": -2}), tmp_path / "f.csv", for_spreadsheet=True)
    assert (tmp_path / "f.csv").read_text() == "'=h,n\n'=1+1,-2\n'+a,-2\n'-b,-2\n'@c,-2\n'\t=d,-2\n-1,-2\na=b,-2\n"


def test_a_workbook_holds_the_exact_text_as_text(tmp_path):
    write_table(pd.DataFrame({"=h": CELLS}), tmp_path / "f.xlsx", for_spreadsheet=True)
    cells = openpyxl.load_workbook(tmp_path / "f.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=h", *CELLS]]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "f.xlsx").write_text("old")
    with pytest.raises(UsageError, match="Write CSV instead"):
        write_table(pd.DataFrame({"text": ["a" * 40_000]}), tmp_path / "f.xlsx", for_spreadsheet=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
