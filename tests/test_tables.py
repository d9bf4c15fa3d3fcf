import pytest

from benchmarks import tables


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_a_pages_tables_are_those_of_the_recorded_results(page):
    text = page.read_text(encoding="utf-8")
    assert "<!-- table: " in text
    assert tables.with_current_tables(text) == text, "run python -m benchmarks.tables"


def test_a_stale_table_is_replaced_and_the_text_around_it_kept(monkeypatch):
    monkeypatch.setitem(tables.TABLES, "sample", lambda: [["A", "B"], ["", "1"]])
    page = "Before\n\n<!-- table: sample -->\n| old |\n|---|\n\n| other |\n"
    expected = "Before\n\n<!-- table: sample -->\n| A | B |\n|---|---|\n| | 1 |\n\n| other |\n"
    assert tables.with_current_tables(page) == expected
