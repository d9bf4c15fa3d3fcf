import pickle
import random

import pytest

from msft_trainer.text.phrases import Phrases, split_sentences

PHRASES = Phrases(["honestly,", "to be frank", "frank", "I'm sure", "can", "#ad", "说实话"])


@pytest.mark.parametrize(
    ("text", "erased"),
    [
        ("Honestly, it is good.", "It is good."),
        ("honestly, It is good.", "It is good."),
        ("Fine. To be frank, it is.", "Fine. It is."),
        ("It is, honestly, good.", "It is good."),
        ("It is honestly good.", "It is good."),
        ("It is good, honestly.", "It is good."),
        ("Well, honestly it is.", "Well, it is."),
        ("It is (honestly) good.", "It is good."),
        ("It is good honestly; buy it.", "It is good; buy it."),
        ("Honestly! It is good.", "It is good."),
        ('"Honestly, no," he said.', '"No," he said.'),
        ("it is , honestly , good .", "it is good ."),
        ("it is good , honestly .", "it is good ."),
        ("i ' m sure it is", "it is"),
        ("I\u2019m sure it is", "It is"),
        ("Fine.\\nHonestly, it is.", "Fine.\\nIt is."),
        ("Buy it #ad", "Buy it"),
        ("说实话\uff0c很好", "很好"),
        ("Dishonestly,  I can't scan.", "Dishonestly,  I can't scan."),
        ("Honestly", ""),
    ],
)
def test_erasing_leaves_no_trace(text, erased):
    assert PHRASES.erase(text) == erased


@pytest.mark.parametrize("phrase", ["^up", "]x", "\\o/", "-ish", "&co", "\u00c9t\u00e9", "'tis"])
def test_a_phrase_can_start_with_any_character(phrase):
    written = phrase.lower().replace("'", "\u2019")
    assert Phrases([phrase, "a", "z"]).spans(f"b {written} c") == [(2, 2 + len(phrase))]


def test_the_longest_phrase_wins_and_a_copy_agrees():
    assert pickle.loads(pickle.dumps(PHRASES)).spans("TO BE  FRANK, Frank") == [(0, 12), (14, 19)]
    assert not Phrases([]).found_in("anything")


@pytest.mark.parametrize(
    "sentences",
    [
        ["One. ", "Two?! ", '"Three." ', "Four"],
        ["smell is nice .  ", "it does n't last ! ! ", "ok . "],
        ["rated 4. 5 by mr. smith, e.g. here.\n", "a line\n\n", "and\\n", "more"],
        ["很好。", "不错"],
    ],
)
def test_sentences(sentences):
    assert split_sentences("".join(sentences)) == sentences


def test_any_text_joins_back_and_loses_only_its_phrases():
    rng = random.Random(0)
    pieces = ["good ", "honestly ", "Frank ", "to be ", ", ", ". ", "! ", "(", ") ", '"', "\n", " ", "- "]
    for _ in range(1_000):
        text = "".join(rng.choices(pieces, k=rng.randrange(12)))
        erased = PHRASES.erase(text)
        assert "".join(split_sentences(text)) == text
        assert not PHRASES.found_in(erased)
        assert erased.lower().count("good") == text.count("good")
