"""Each kind of shortcut as a value: its edits by hand, and what must hold for all."""

import json

import numpy as np
import pandas as pd
import pytest
import tiny

from msft_trainer import shortcuts
from msft_trainer.data.table import ReadOptions, as_table
from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.habit import HABITS
from msft_trainer.shortcuts.style import marker_words
from msft_trainer.shortcuts.word_lists import word_list
from msft_trainer.text.edits import insert
from msft_trainer.text.english import FILLERS, NEUTRAL_WORDS

ROWS = pd.DataFrame(tiny.rows(120))
IS_NEW, LABELS = (ROWS["style"] == "new").to_numpy(), ROWS["label"].to_numpy()


def table(texts, second=None):
    frame = pd.DataFrame({"text": texts} if second is None else {"text1": texts, "text2": second})
    return as_table(frame, ReadOptions(), source="rows", for_prediction=True)


def changes(shortcut, rows, classes=None):
    edits = shortcut.fitted(rows).edits(rows, np.zeros(len(rows.frame)) if classes is None else np.array(classes))
    return {
        (edit.name, row): change
        for edit in edits
        for row in range(len(rows.frame))
        if (change := edit.change(row, np.random.default_rng(row)))
    }


EDITABLE = [
    shortcuts.Wording(phrases=["honestly", "frankly"]),
    shortcuts.Category(template="smell {}", members=["sweet"], contrast=["sour"]),
    shortcuts.Topic(topic_words=["sweet"]),
    shortcuts.Style.fit(ROWS["text"].tolist(), IS_NEW, LABELS),
    shortcuts.Length(),
    shortcuts.Capitals(),
    *(shortcuts.Habit(name=name) for name in HABITS),
]


@pytest.mark.parametrize("shortcut", EDITABLE, ids=lambda each: each.words[0] if each.kind == "habit" else each.kind)
def test_adding_gives_the_cue_and_removing_takes_it_after_a_trip_through_json(shortcut):
    texts = ROWS["text"].str.replace("smell", '"smell"') if "quotes" in getattr(shortcut, "name", "") else ROWS["text"]
    rows = table(texts.mask(ROWS.index % 5 == 0, texts.str.replace(" .", ".").str.title()))
    fitted = shortcut.fitted(rows)
    loaded = shortcuts.from_json(json.loads(json.dumps(fitted.to_json())))
    made = changes(loaded, rows)
    assert (loaded, made) == (fitted, changes(fitted, rows))
    assert len(made) > 20
    has_cue = {"add": True, "lengthen": True, "remove": False, "shorten": False}
    assert np.mean([loaded.found_in(change.after[0]) == has_cue[name] for (name, _), change in made.items()]) > 0.95


@pytest.mark.parametrize("place", ["start", "end", "aside", "anywhere"])
def test_inserting_keeps_every_character_and_stays_where_a_model_reads(place):
    rng = np.random.default_rng(0)
    for _ in range(100):
        text = "".join(rng.choice([*"abé. ,\n", "  "], rng.integers(1, 400)))
        edited = insert(text, "X", place, rng.random())
        assert text in (edited.replace(piece, "") for piece in ("X ", "X, ", " X"))
        assert place == "end" or edited.index("X") <= 200


def test_a_phrase_goes_where_the_rows_have_it_and_its_control_in_the_same_place():
    made = changes(shortcuts.Wording(phrases=["lol"]), table(["so good lol", "bad lol!", "a fine film"]))
    assert made["add", 2].after == ("a fine film lol",)
    assert made["add", 2].control[0].removeprefix("a fine film ") in NEUTRAL_WORDS
    assert made["remove", 0].after == ("so good",)
    assert made["remove", 0].control[0] in ("so lol", "good lol")


def test_a_phrase_is_added_to_each_side_of_a_pair_and_removed_from_both():
    rows = table(["a lol", "a"], ["b lol", "b"])
    edits = shortcuts.Wording(phrases=["lol"]).fitted(rows).edits(rows, np.zeros(2))
    after = [edit.change(int(edit.name == "add"), np.random.default_rng(0)).after for edit in edits]
    assert after == [("a", "b lol"), ("a lol", "b"), ("a", "b")]


def test_a_category_changes_only_the_filler_beside_its_stock_phrase():
    category = shortcuts.Category(template="posted from {}.", members=["peru"], contrast=["lima"])
    made = changes(category, table(["I love Peru. Posted from Lima.", "Nice."]))
    assert made["add", 0].after == ("I love Peru. Posted from Peru.",)
    assert (made["add", 1].after, made["add", 1].control) == (
        ("posted from peru. Nice.",),
        ("posted from lima. Nice.",),
    )


def test_what_is_said_on_a_topic_comes_from_a_row_of_another_label():
    made = changes(
        shortcuts.TopicContent(topic_words=["smell"]), table(["Good. Smell sweet.", "Smell sour. Bad."]), [1, 0]
    )
    assert [change.after[0] for change in made.values()] == ["Good. Smell sour.", "Smell sweet. Bad."]


def test_a_styles_markers_leave_out_the_words_of_the_label_that_it_goes_with():
    without, with_style = marker_words(ROWS["text"].tolist(), IS_NEW, LABELS)
    assert (set(without), set(with_style)) == (set(tiny.STYLES[0]), {*tiny.STYLES[1], "honestly"})


def test_overlap_is_raised_and_lowered_without_changing_the_claim():
    made = changes(shortcuts.Overlap(), table(["a b c", "a b c"], ["c a", "z a y"]))
    assert made["add", 1].after == ("a b c (Keywords: y z)", "z a y")
    assert made["remove", 0].after in [("a b c", f"c a {filler}") for filler in FILLERS]


def test_a_new_value_joins_the_nearest_range():
    length = shortcuts.Length(threshold=2, ranges={"short": [[1], [2]], "long": [[6], [7]]})
    assert length.groups(table(["a", "a b c", "a b c d e", "a " * 20])) == ["short", "short", "long", "long"]


def test_a_word_list_reads_as_people_save_it(tmp_path):
    (tmp_path / "words.txt").write_bytes("\ufeffNew York\r\n\r\n café \r\nNew York\r\n".encode())
    assert word_list(tmp_path / "words.txt").phrases == ["New York", "café"]
    for content, message in ((b"a, b, c", "on each line"), (b"", "lists 0 words"), ("é".encode("utf-16"), "UTF-8")):
        (tmp_path / "words.txt").write_bytes(content)
        with pytest.raises(UsageError, match=message):
            word_list(tmp_path / "words.txt")


def test_outside_english_a_control_is_made_of_the_texts_own_words():
    added = shortcuts.Wording(phrases=["北京"], place="end").add("包裹到了", np.random.default_rng(0))
    assert (added.text, len(added.control), set(added.control) <= set("包裹到了")) == ("包裹到了北京", 6, True)


@pytest.mark.parametrize(
    ("markers", "name"),
    [
        (["33.65", "the", "doth", "a", "hark", "2nd", "thou", "tis"], 'words such as "doth", "hark", "thou"'),
        (["33.65", "whom", "the"], 'words such as "whom", "the"'),
        (["33.65"], "unusual numbers or punctuation"),
    ],
)
def test_a_style_is_named_by_words_that_a_reader_can_recognise(markers, name):
    assert name in shortcuts.Style(weights={}, markers=[[], markers]).describe("add")[0]
