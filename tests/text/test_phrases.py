import pickle
import random

import numpy as np
import pandas as pd
import pytest

from msft_trainer import audit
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


SCRIPTS = {
    "turkish": ("bu ürün kargo dün geldi paket kutu izmirli masa ışık".split(), "İzmir", " "),  # noqa: RUF001, SIM905
    "greek": ("το πακέτο ήρθε χθες καλό δρόμος οδοστρωτήρας νέο".split(), "ΟΔΟΣ", " "),  # noqa: SIM905
    "hindi": ("यह सामान कल आया अच्छा दिल्लीवाला किताब नया दिल".split(), "दिल्ली", " "),  # noqa: SIM905
    "arabic": ("هذا الطرد وصل أمس جيد مصري كتاب جديد".split(), "مصر", " "),  # noqa: SIM905
    "persian": ("این بسته دیروز رسید می\u200cروم خوب تازه".split(), "روم", " "),  # noqa: SIM905
    "korean": ("이 상품 어제 왔다 좋다 서울에 상자 새".split(), "서울", " "),  # noqa: SIM905
    "chinese": ([*"这个包裹昨天到了很好新书"], "北京", ""),
    "thai": (["วัน", "นี้", "ดี", "ของ", "ใหม่", "ไก่", "ส่ง"], "ไก", ""),
    "khmer": (["ថ្ងៃ", "នេះ", "ល្អ", "ថ្មី", "ទឹក"], "សៀម", ""),
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_phrase_that_an_audit_names_is_found_in_its_rows_and_erased_alone_in_every_script(script):
    (words, cue, space), rng = SCRIPTS[script], np.random.default_rng(0)
    labels = np.arange(300) % 2
    has_cue, clean = (
        labels != (rng.random(300) < 0.1),
        [rng.choice(words, rng.integers(6, 14)).tolist() for _ in labels],
    )
    texts = [space.join([*row[:3], *[cue] * int(held), *row[3:]]) for row, held in zip(clean, has_cue, strict=True)]
    shortcut = audit(pd.DataFrame({"text": texts, "label": labels}), encoder=None).findings[0].shortcut
    assert list(map(shortcut.found_in, texts)) == has_cue.tolist()
    assert list(map(shortcut.erased, texts)) == list(map(space.join, clean))


def test_sentences_end_at_the_stops_of_every_script():
    assert split_sentences("यह अच्छा है। هل هو جيد؟ 很好。ok") == ["यह अच्छा है। ", "هل هو جيد؟ ", "很好。", "ok"]
