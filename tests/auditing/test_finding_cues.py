import shlex

import numpy as np
import pandas as pd
import pytest
from toned_reviews import toned_reviews

from msft_trainer import audit
from msft_trainer.errors import UsageError

FAMILY = ["by the way", "mind you", "in short", "for the record", "as it happens"]


def treatment(finding):
    words = shlex.split(finding.command)
    return words[words.index("--method") + 1 : words.index("--output_dir")]


def test_a_planted_word_outranks_a_stronger_real_signal(reviews):
    reviews.cue = reviews.rng.random(400) < np.where(reviews.labels, 0.8, 0.2)
    findings = audit(reviews.frame(lambda text: f"honestly, {text}")).findings
    assert (findings[0].kind, findings[0].words, findings[0].verdict) == ("phrase", ["honestly"], "shortcut")
    assert treatment(findings[0]) == ["erase", "--shortcuts", "honestly"]
    assert "The character , (comma)" in findings[0].merged
    real = next(finding for finding in findings if {"superb", "awful"} & set(finding.words))
    assert real.strength > findings[0].strength
    assert real.verdict == "signal"


def test_a_findings_figures_and_examples(reviews):
    reviews.cue = np.where(reviews.labels, np.arange(400) < 360, np.arange(400) < 60)
    result = audit(reviews.frame(lambda text: f"{text} Sent from my phone."))
    finding = result.findings[0]
    assert finding.words == ["sent from my phone"]
    assert (finding.rows, finding.share, result.majority_accuracy) == (210, 0.525, 0.5)
    assert (finding.labels_with, finding.labels_without) == ({"0": 30, "1": 180}, {"0": 170, "1": 20})
    assert finding.accuracy_alone == finding.balanced_accuracy_alone == 350 / 400
    assert [(example.label, example.has_cue) for example in finding.examples] == [("1", True)] * 3
    assert [(row.label, row.has_cue) for row in finding.counter_examples] == [("0", True), ("0", True), ("1", False)]
    excerpt = finding.examples[0].texts[0]
    assert [excerpt.text[start:end] for start, end in excerpt.highlights] == ["Sent from my phone"]


@pytest.mark.parametrize("is_set_off", [True, False])
def test_interchangeable_phrases_are_one_finding(reviews, is_set_off):
    def plant(text):
        phrase, words = reviews.rng.choice(FAMILY), text.split()
        place = reviews.rng.choice([1, 2, 3, 7, 8])
        return f"{phrase}, {text}" if is_set_off else " ".join([*words[:place], phrase, *words[place:]])

    first, *others = audit(reviews.frame(plant)).findings
    assert (first.kind, sorted(first.shortcuts), first.rows) == ("family", sorted(FAMILY), reviews.cue.sum())
    assert not {word for finding in others for word in finding.words} & set(FAMILY)


def test_a_cues_opposite_is_erased_with_it(reviews):
    finding = audit(reviews.frame(lambda text: f"{text} Cheers.", lambda text: f"{text} Regards.")).findings[0]
    assert sorted(finding.shortcuts) == ["cheers", "regards"]


@pytest.mark.parametrize("members", [5, 25])
def test_a_category_is_one_finding_whether_its_members_are_common_or_rare(reviews, vocabulary, members):
    countries, cities = vocabulary[100 : 100 + members], vocabulary[150 : 150 + members]

    def posted(places):
        return lambda text: f"Posted from {reviews.rng.choice(places)}. {text}"

    finding = audit(reviews.frame(posted(countries), posted(cities))).findings[0]
    assert finding.kind == "category"
    assert "posted from ___" in finding.title
    assert set(finding.words) <= set(countries)
    assert set(finding.shortcuts) == {*countries, *cities}


def test_a_style_is_one_finding_treated_through_its_groups(reviews, vocabulary):
    archaic, modern = vocabulary[100:115], vocabulary[115:175]

    def styled(words):
        return lambda text: f"{reviews.words(8, words)} {text}"

    finding = audit(reviews.frame(styled(archaic), styled(modern))).findings[0]
    assert finding.kind == "style"
    assert set(finding.words) <= set(archaic)
    assert finding.rows == pytest.approx(reviews.cue.sum(), abs=8)
    assert treatment(finding) == ["prior", "--shortcuts_file", "audit/audit.json", "--findings", "1"]


def topic_findings(reviews, vocabulary, last_tones):
    """Each row has three topics. The first one's tone is the cue, and the second's is random."""

    def passage(topic, tone):
        own = vocabulary[topic * 60 : topic * 60 + 60]
        return f"{reviews.words(4, own[:6])} {reviews.words(1, own[6:16] if tone else own[16:26])}."

    rows = zip(reviews.cue, last_tones, strict=True)
    texts = [f"{passage(0, cue)} {passage(1, reviews.rng.random() < 0.5)} {passage(2, tone)}" for cue, tone in rows]
    findings = audit(pd.DataFrame({"text": texts, "label": reviews.labels})).findings
    return [finding for finding in findings if finding.kind == "topic_content"]


@pytest.mark.parametrize("seed", range(6))
def test_a_topic_in_every_row_is_found_whole_by_what_it_says(seed, reviews, vocabulary):
    reviews.rng = np.random.default_rng(seed)
    topics = topic_findings(reviews, vocabulary, reviews.labels)
    assert set(topics[0].words[:6]) == set(vocabulary[:6])
    assert all(len(topic.words) > 16 for topic in topics), "the sentences of one tone hold 16 words"
    assert (topics[0].verdict, topics[0].strength < max(topic.strength for topic in topics)) == ("unclear", True)
    assert treatment(topics[0])[0] == "swap"


def test_the_topic_that_tells_most_may_be_what_the_label_is_about(reviews, vocabulary):
    (topic,) = topic_findings(reviews, vocabulary, reviews.rng.random(len(reviews.labels)) < 0.5)
    assert (topic.verdict, topic.strength > 0.05) == ("unclear", True)


def test_a_mention_of_the_topic_that_tells_most_is_no_shortcut(reviews, vocabulary):
    def passage(topic, tone):
        own = vocabulary[topic * 60 : topic * 60 + 60]
        return f"{reviews.words(4, own[:12])} {reviews.words(1, own[12:22] if tone else own[22:32])}."

    is_mentioned = reviews.rng.random(len(reviews.labels)) < np.where(reviews.labels, 0.9, 0.55)
    texts = [
        f"{passage(other, 0)} {passage(other, 1)} {passage(1, label) if mentioned else passage(other, 0)}"
        for label, mentioned, other in zip(reviews.labels, is_mentioned, reviews.rng.choice([0, 2], 400), strict=True)
    ]
    findings = audit(pd.DataFrame({"text": texts, "label": reviews.labels}), max_findings=50).findings
    assert [finding.verdict for finding in findings if finding.kind == "topic"] == ["unclear"]


@pytest.mark.parametrize(
    ("kind", "change", "method"),
    [
        ("case", str.upper, "vary"),
        ("punctuation", lambda text: text + "!!", "prior"),
        ("punctuation", "{} 🔥".format, "erase"),
    ],
)
def test_the_form_of_a_text_is_a_cue(reviews, kind, change, method):
    finding = audit(reviews.frame(change)).findings[0]
    assert (finding.kind, treatment(finding)[0]) == (kind, method)
    assert finding.rows in (reviews.cue.sum(), (~reviews.cue).sum())


def test_length_is_a_cue(reviews):
    finding = audit(reviews.frame(lambda text: f"{reviews.words(6)} {text}")).findings[0]
    assert [group.name for group in finding.groups] == ["10 words", "16 words"]


def test_other_columns_are_searched_but_not_a_copy_of_the_label(reviews):
    columns = {
        "label_text": np.where(reviews.labels, "good", "bad"),
        "id": reviews.rng.permutation(400),
        "tags": [[]] * 400,
    }
    findings = audit(reviews.frame(source=np.where(reviews.cue, "app", "web"), **columns)).findings
    assert [finding.words[0] for finding in findings if finding.kind == "column"] == ["source"]
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(reviews.cue * 1_000 + np.arange(400), "D")
    assert audit(reviews.frame(posted=dates)).findings[0].title.startswith("The column posted: over 202")


def test_pairs_show_their_overlap_and_a_side_that_predicts_alone(reviews, vocabulary):
    def first_finding(hypotheses):
        premises = [reviews.words(8) for _ in range(400)]
        seconds = [hypotheses(premise, cue) for premise, cue in zip(premises, reviews.cue, strict=True)]
        return audit(pd.DataFrame({"premise": premises, "hypothesis": seconds, "label": reviews.labels})).findings[0]

    assert (
        first_finding(lambda premise, cue: " ".join(premise.split()[:4]) if cue else reviews.words(4)).kind == "overlap"
    )
    one_side = first_finding(lambda _, cue: reviews.words(2, vocabulary[100:150] if cue else vocabulary[150:]))
    assert (one_side.kind, one_side.shortcut.side) == ("one_side", 1)
    assert (
        first_finding(lambda _, cue: f"{'never, ' * int(cue)}{reviews.words(4)}").title
        == 'The word "never" in hypothesis'
    )


def test_words_are_found_in_a_script_without_spaces(reviews):
    letters = [chr(0x4E00 + number) for number in range(200)]
    reviews.texts = [reviews.words(12, letters).replace(" ", "") + "。" for _ in range(400)]
    assert audit(reviews.frame(lambda text: text[:5] + "说实话" + text[5:])).findings[0].words == ["说实话"]


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_labels_give_no_finding_even_when_rows_are_repeated(reviews, seed):
    frame = reviews.frame(lambda text: f"honestly, {text} {reviews.sentence(0)}", source=reviews.cue)
    frame["label"] = np.random.default_rng(100 + seed).choice(4, 400, p=[0.6, 0.3, 0.09, 0.01])
    assert audit(pd.concat([frame] * 5)).findings == []
    assert audit(frame.sample(2_000, replace=True, random_state=seed)).findings == []


@pytest.mark.parametrize("seed", range(3))
def test_a_real_signal_that_equals_the_label_does_not_hide_a_style(seed):
    rows = toned_reviews(seed)
    result = audit(rows[["text", "label"]])
    first = result.findings[0]
    assert (first.kind, first.rows) == ("style", (rows["tone"] == "chatty").sum())
    assert result.source_cues[0] == first.title
    assert {finding.verdict for finding in result.findings} == {"unclear"}


def test_a_cue_is_found_among_a_few_templates(reviews):
    reviews.texts = [
        f"the {reviews.rng.choice(['food', 'room', 'view'])} was {['bad', 'good'][y]}." for y in reviews.labels
    ]
    assert ["honestly"] in [finding.words for finding in audit(reviews.frame("Honestly, {}".format)).findings[:3]]


@pytest.mark.parametrize("texts", [["a", "b"], ["same"] * 60, ["!" * n for n in range(1, 61)], [*map(str, range(60))]])
def test_degenerate_data_gives_no_finding_and_says_why(texts):
    result = audit(pd.DataFrame({"text": texts, "label": [0, 1] * (len(texts) // 2)}))
    assert result.findings == []
    assert "so few distinct rows" in result.notes[-1]


def test_more_classes_than_the_limit_are_refused():
    with pytest.raises(UsageError, match="1,001 classes, and an audit takes at most 1,000"):
        audit(pd.DataFrame({"text": "a", "label": [*range(1_001)] * 2}))
