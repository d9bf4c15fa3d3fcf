"""The labelling page, in a real browser."""

import shutil
from codecs import BOM_UTF8
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny

from msft_trainer import fix
from msft_trainer.data.formulas import with_apostrophe
from msft_trainer.data.production import LabelForm
from msft_trainer.labelling.pool import Pool
from msft_trainer.labelling.questions import Questions
from msft_trainer.labelling.record import Draw, Record
from msft_trainer.labelling.sheets import FilledSheet, cells_of, sheets_in, write_sheet
from msft_trainer.labelling.task import Task
from msft_trainer.report.to_label import labelling_page
from msft_trainer.targets import MultiLabel, Regression, SingleLabel

ROWS = [(f"row {name}",) for name in "abcde"]
INTENTS = [f"{thing}_{act}" for thing in ("card", "loan", "pin", "cash") for act in
           ("lost", "late", "limit", "fee", "new", "stop", "café")]  # fmt: skip


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("The labelling page was not tested, since chromium is not on PATH.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Opens a page in the browser of one person, and fails the test if its script does."""
    people, errors = {}, []

    def open_as(path, person="first", script="", **device):
        if person not in people:
            people[person] = browser.new_context(offline=True, **device)
        page = people[person].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.add_init_script(script)
        page.goto(Path(path).resolve().as_uri())
        return page

    yield open_as
    for context in people.values():
        context.close()
    assert not errors


class Folder:
    """An output folder with a sheet and its page, and no model."""

    def __init__(self, path, target, rows=ROWS, columns=("label",), delimiter=None, train=None):
        self.path, self.rows = path, rows
        form = LabelForm(list(columns), target.kind, target.names, delimiter)
        task = Task(target, ["first", "second"][: len(rows[0])], form)
        self.record = Record.open(path, task)
        self.record.add_log(1, {})
        self.record.add_round(1, [Draw(row, 1.0, 0.5) for row in rows])
        self.sheet = write_sheet(self.record, rows, {})
        self.train = train and task.table([(text,) for text in train], list(train.values()))

    def page(self):
        pool = Pool(self.rows, np.ones(len(self.rows)), [{"from": "<i>app</i>"}] * len(self.rows))
        page = labelling_page(Questions.of(self.sheet, self.record, pool, self.train))
        self.sheet.with_suffix(".html").write_text(page, encoding="utf-8")
        return self.sheet.with_suffix(".html")

    def labels_from(self, page):
        """Saves the page's sheet into the folder, and returns each row's label as `fix` then has it."""
        saved(page, self.path)
        for path in sheets_in(self.path):
            FilledSheet(cells_of(path, self.record, None), path.name, self.record).take_labels()
        labels = self.record.labels()
        return [labels[row].label if row in labels else None for row in self.rows]


def saved(page, folder):
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    path = Path(folder) / download.value.suggested_filename
    download.value.save_as(path)
    return path


def test_labels_go_from_fix_through_the_page_and_back(open_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logs = tiny.planted(count=80, agreement=0.5, seed=1).drop_duplicates("text")
    truth = dict(zip(logs.text, logs.label, strict=True))
    flags = tiny.fix_flags(tmp_path)
    tiny.model(id2label={0: "bad", 1: "good"}).save_pretrained(flags["model_name_or_path"])
    flags |= {"trained_model": flags.pop("model_name_or_path"), "rows_to_label": 24, "max_steps": 2}
    production = logs[["text"]].assign(channel="kiosk", prediction="good")
    fix(production=production, **flags)

    page = open_page("fixed/to_label.html")
    assert page.inner_text("#row .muted") == "channel: kiosk"
    assert "prediction" not in page.content()
    page.keyboard.type("+mixed\n")
    given = {pd.read_csv("fixed/to_label.csv").text[0]: "mixed"}
    while page.is_visible("#row"):
        text = page.text_content("#row .text")
        given[text] = truth[text]
        page.keyboard.press({"bad": "1", "good": "2"}[truth[text]])
    assert page.inner_text("#flag") == "--new_labels mixed"
    saved(page, "fixed")

    result = fix(production=production, new_labels="mixed", **flags)
    assert result.production.counts.proving == 24
    record = pd.read_json("fixed/labels.jsonl", lines=True).query("entry == 'label'")
    assert dict(zip(record.texts.str[0], record.label, strict=True)) == given


def test_a_closed_tab_loses_nothing_and_undo_goes_back(open_page, tmp_path):
    folder = Folder(tmp_path, SingleLabel(["ham", "spam"]))
    page = open_page(folder.page())
    page.keyboard.type("2?1")
    page.keyboard.press("Control+z")
    page.close()

    page = open_page(folder.page())
    assert (page.inner_text("#left"), page.inner_text("#row .text")) == ("3 of 5 left", "row c")
    assert page.is_hidden("#no-storage")
    for _ in range(3):
        page.keyboard.down("2")  # It is held, and repeats.
    page.keyboard.up("2")
    assert folder.labels_from(page) == ["spam", "?", "spam", None, None]

    page.keyboard.press("ArrowLeft")
    page.keyboard.type("1")
    assert folder.labels_from(page) == ["spam", "?", "ham", None, None]
    assert open_page(folder.page(), "second").inner_text("#left") == "2 of 2 left"


def test_two_people_save_two_sheets_and_their_disagreement_shows(open_page, tmp_path):
    folder = Folder(tmp_path, SingleLabel(["ham", "spam"]))
    first, second = (open_page(folder.page(), person) for person in ("first", "second"))
    first.keyboard.type("12")
    second.keyboard.type("112")
    saved(first, tmp_path)
    assert folder.labels_from(second) == ["ham", None, "spam", None, None]
    assert list(folder.record.disagreements()) == [("row b",)]

    second.on("dialog", lambda dialog: dialog.accept())
    second.click("#clear")
    second.keyboard.type("1")
    saved(second, tmp_path)
    assert len(sheets_in(tmp_path)) == 4


def test_one_of_many_labels_is_given_by_its_number_or_found_by_typing(open_page, tmp_path):
    folder = Folder(tmp_path, SingleLabel(INTENTS), train={"my pin is gone": "pin_lost"})
    page = open_page(folder.page())
    assert page.is_hidden(".example")
    page.keyboard.type("0228nothing like it\n")
    page.keyboard.press("Escape")
    page.keyboard.type("cafe PIN\nlate")
    page.keyboard.press("ArrowDown")
    page.keyboard.type("\n+Card_Lost\n")
    assert page.is_hidden("#new-labels")
    assert folder.labels_from(page) == ["card_late", "cash_café", "pin_café", "loan_late", "card_lost"]
    page.click("summary")
    assert page.inner_text(".example") == "my pin is gone"


def test_a_label_that_is_a_digit_is_its_own_key(open_page, tmp_path):
    folder = Folder(tmp_path, SingleLabel(["-1", "0", "1", "+ve"]))
    page = open_page(folder.page())
    page.keyboard.type("1023")
    assert folder.labels_from(page) == ["1", "0", "-1", "+ve", None]


@pytest.mark.parametrize(
    "form", [{"delimiter": "|"}, {}, {"columns": ["rude", "spam"]}], ids=["joined", "list", "each"]
)
def test_several_labels(open_page, tmp_path, form):
    folder = Folder(tmp_path, MultiLabel(["rude", "spam"]), **form)
    page = open_page(folder.page())
    page.keyboard.type("12\n\n121\n?")
    assert folder.labels_from(page) == [["rude", "spam"], [], ["spam"], "?", None]


def test_numbers(open_page, tmp_path):
    folder = Folder(tmp_path, Regression(["label"]), train={"high": "10", "low": "-2.5"})
    page = open_page(folder.page())
    assert "from -2.5 to 10" in page.inner_text("#question")
    page.keyboard.type("-0.5\n2,5\n\n1,000\n")
    page.keyboard.press("Escape")
    page.keyboard.type("0\n?")
    assert folder.labels_from(page) == ["-0.5", "2.5", "0", "?", None]


def test_texts_stay_text_on_the_page_and_in_the_sheet(open_page, tmp_path):
    rows = [
        ("</script><script>window.ran = 1</script><!--", "<img src=x onerror='window.ran = 1'> {{ 1 }}"),
        ("=1+1", 'a "b",\r\nc\u2028d'),
        (" @home 😀", "-3"),
    ]
    folder = Folder(tmp_path, SingleLabel(["<b>no</b>", "=yes"]), rows)
    page = open_page(folder.page())
    assert page.locator("#labels span").all_text_contents() == ["<b>no</b>", "=yes"]
    for row in rows:
        assert tuple(page.locator("#row .text").all_text_contents()) == row
        assert page.inner_text("#row .muted") == "from: <i>app</i>"
        page.keyboard.type("2")
    assert page.evaluate("window.ran") is None
    assert folder.labels_from(page) == ["=yes"] * 3

    path = sheets_in(tmp_path)[-1]
    assert path.read_bytes().startswith(BOM_UTF8)
    expected = [[with_apostrophe(cell) for cell in (*row, "=yes")] for row in rows]
    assert pd.read_csv(path, dtype=str).to_numpy()[:, 1:].tolist() == expected


def test_a_phone_without_storage_shows_right_to_left_text(open_page, tmp_path):
    folder = Folder(tmp_path, SingleLabel([*INTENTS, "شكوى"]), [("أين بطاقتي؟ " + "x" * 200,), ("b",)])
    refuse = "Storage.prototype.setItem = () => { throw new Error('full') }"
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
    page = open_page(folder.page(), script=refuse, **phone)
    assert page.is_visible("#no-storage")
    assert page.evaluate("getComputedStyle(document.querySelector('.text')).direction") == "rtl"
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="شكوى").tap()
    assert folder.labels_from(page) == ["شكوى", None]
