"""The figures of each label, and the report that a team lead decides from."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
from auditing.test_audit_command import MARKUP, Page
from scipy.special import softmax

import msft_trainer
from msft_trainer.evaluation.intervals import Interval
from msft_trainer.evaluation.metrics import Recall
from msft_trainer.evaluation.scoring import LabelledRows
from msft_trainer.evaluation.thresholds import Floor
from msft_trainer.fixing.aim import Aim
from msft_trainer.fixing.candidates import Judged
from msft_trainer.fixing.earlier_reports import earlier_reports
from msft_trainer.fixing.label_figures import TwoModels
from msft_trainer.fixing.results import Difference, FixSummary, ProductionFigures
from msft_trainer.labelling.evidence import LabelCounts, Sheet
from msft_trainer.report import fix_labels
from msft_trainer.report.fix import fix_page, fix_table, fix_text
from msft_trainer.report.fix_advice import three_sentences
from msft_trainer.targets import MultiLabel, SingleLabel


def figures_of(target, labels, weights, plain, treated, fresh=None, floors=()):
    figures = ProductionFigures(LabelCounts(len(labels), 0, 0, 0, 0, 1), is_proof=fresh is not None)
    aim = Aim(target, "balanced_accuracy", list(floors))
    TwoModels(aim, LabelledRows(labels, weights), Judged(plain, plain), Judged(treated, treated), fresh).fill(figures)
    return figures


def two_labels(kinds, names=("fine", "toxic"), is_proof=False, floors=()):
    """Each kind of row is a count, a label, a weight, each model's score for "toxic", and a weight if it is fresh."""
    rows = np.repeat(np.array(kinds, dtype=float), [kind[0] for kind in kinds], axis=0)
    labels, plain, treated = (np.column_stack([1 - rows[:, each], rows[:, each]]) for each in (1, 3, 4))
    return figures_of(SingleLabel(names), labels, rows[:, 2], plain, treated, rows[:, 5] if is_proof else None, floors)


def summary_of(figures, outcome="better", gain=(0.05, 0.01, 0.09), **changes):
    summary = FixSummary(
        data="posts.csv", model="base", target=SingleLabel.kind, labels=[each.label for each in figures.by_label],
        text_columns=["text"], rows={"production": figures.counts.proving}, metric="balanced_accuracy", outcome=outcome,
        method="adapt", tried_method="adapt", kept="plain" if outcome == "no_clear_gain" else "treated",
        model_dir="fixed/model", other_model_dir="base", treated=[], tried=[], left=[],
        figures={"plain": {}, "treated": {}}, source_cues=[], production=figures,
        differences={"production": Difference(0.7, 0.7 + gain[0], Interval(*gain, figures.counts.proving))},
    )  # fmt: skip
    return replace(summary, **changes)


# Of a traffic of 100, 12 are toxic. The plain model flags all of them and 19 others, and the treated one 3 and 4.
FEWER_FLAGS = [
    (3, 1, 1, 0.99, 0.9),
    (9, 1, 1, 0.7, 0.3),
    (2, 0, 2, 0.7, 0.7),
    (15, 0, 1, 0.7, 0.1),
    (23, 0, 3, 0.1, 0.1),
]


def test_each_figure_is_weighted():
    figures = two_labels(FEWER_FLAGS)
    toxic = figures.by_label[1]
    assert (toxic.rows, toxic.share, toxic.clearly_worse) == (12, 0.12, ["recall"])
    assert toxic.recall == pytest.approx({"plain": 1, "treated": 3 / 12})
    assert toxic.precision == pytest.approx({"plain": 12 / 31, "treated": 3 / 7})
    assert toxic.answered == pytest.approx({"plain": 0.31, "treated": 0.07})

    curve = next(each for each in figures.curves if (each.label, each.model) == ("toxic", "treated"))
    assert (curve.recalls, curve.precisions) == ([0.25, 0.25, 1, 1], [1, 0.4286, 0.75, 0.12])
    assert curve.operating_point == pytest.approx((3 / 12, 3 / 7))
    bands = {
        (each.answer, each.low): (each.right.mean, each.right.rows) for each in figures.bands if each.model == "plain"
    }
    assert bands == {("fine", 0.8): (1, 23), ("toxic", 0.6): (9 / 28, 26), ("toxic", 0.95): (1, 3)}


def test_a_gain_does_not_hide_a_label_that_got_worse():
    fix = summary_of(two_labels(FEWER_FLAGS, names=("fine", MARKUP)))
    assert f'recall of "{MARKUP}" falls' in three_sentences(fix)[0]
    page = Page(fix_page(fix))
    assert "script" not in page.tags and "svg" in page.tags
    for text in (page.text, Page(fix_table(fix)).text, " ".join(fix_text(fix).split())):
        assert all(sentence in text for sentence in three_sentences(fix))
        assert all(part in text for part in ("from 100% to 25%", "falls from 31% to 7%", "only 12 of"))


def test_a_large_fall_on_few_rows_is_named_though_it_could_be_chance():
    fix = summary_of(two_labels([(7, 1, 1, 0.9, 0.9), (2, 1, 1, 0.9, 0.1), (91, 0, 1, 0.1, 0.1)]))
    first = fix_labels.in_order(fix)[0]
    assert (first.label, first.clearly_worse) == ("toxic", [])
    assert "from 100% to 78%" in fix_labels.remarks(fix)[0]


def test_a_slight_fall_is_no_warning_however_certain():
    figures = two_labels([(970, 1, 1, 0.9, 0.9), (30, 1, 1, 0.9, 0.1), (1000, 0, 1, 0.9, 0.1)])
    assert figures.by_label[1].recall_gain.high < 0
    assert not fix_labels.warnings(summary_of(figures))


def test_in_a_proof_the_rows_that_the_model_trained_on_do_not_judge_it():
    # The plain model finds 10 of 40. Fresh rows show a change worth 8 more, whatever the 20 learnt rows would say.
    fresh = [(4, 1, 1, 0.1, 0.9, 2), (6, 1, 1, 0.1, 0.1, 3), (10, 1, 1, 0.9, 0.9, 1), (20, 0, 3, 0.1, 0.1, 3.2)]
    by_heart, forgotten = (
        two_labels([*fresh, (20, 1, 1, 0.1, score, 0)], is_proof=True, floors=[Floor(Recall(1), 0.6)])
        for score in (0.99, 0.01)
    )
    toxic = by_heart.by_label[1]
    assert (toxic.rows, toxic.fresh_rows) == (40, 20)
    assert toxic.recall == pytest.approx({"plain": 10 / 40, "treated": 18 / 40})
    assert toxic.answered == pytest.approx({"plain": 0.1, "treated": 0.18})
    assert (by_heart.floors[0].found.mean, by_heart.floors[0].is_shown) == (pytest.approx(18 / 40), False)
    assert replace(by_heart, by_label=[], floors=[]) == replace(forgotten, by_label=[], floors=[])
    assert forgotten.by_label[1].recall == pytest.approx(toxic.recall)


def test_a_least_figure_of_the_other_model_is_not_taken_for_met():
    figures = two_labels([(50, 1, 1, 0.9, 0.9), (50, 0, 1, 0.1, 0.1)], floors=[Floor(Recall(1), 0.8)])
    assert three_sentences(summary_of(figures))[0].startswith("Ship")
    figures.floors[0].model = "plain"
    assert "80%" in three_sentences(summary_of(figures))[0]


def many_labels(seed, target, count=60, is_proof=False):
    rng, size = np.random.default_rng(seed), len(target.names)
    labels = np.eye(size)[np.minimum(rng.geometric(0.15, count) - 1, size - 1)]
    plain, treated = (softmax(rng.normal(size=labels.shape) + skill * labels, axis=1) ** 0.5 for skill in (2, 3.5))
    weights = rng.uniform(1, 9, count)
    fresh = 2 * weights * (np.arange(count) % 2) if is_proof else None
    return figures_of(target, labels, weights, plain, treated, fresh)


@pytest.mark.parametrize(("kind", "is_proof"), [(SingleLabel, False), (SingleLabel, True), (MultiLabel, True)])
def test_sparse_labels_give_shares_or_nothing(kind, is_proof):
    figures = many_labels(0, kind([f"intent {number}" for number in range(28)]), is_proof=is_proof)
    json.dumps(asdict(figures), allow_nan=False)
    for each in figures.by_label:
        shares = [*each.recall.values(), *each.precision.values(), *each.answered.values()]
        assert all(share is None or 0 <= share <= 1 for share in shares)
        assert (each.recall["treated"] is None) == (fix_labels.judging_rows(each) == 0)

    figures.by_label[-1].precision_gain = Interval(-0.5, -0.9, -0.1, 60)
    fix = summary_of(figures, target=kind.kind)
    assert "intent 27" in [line[0] for line in fix_labels.table(fix)]
    text = Page(fix_page(fix)).text
    assert all(name in text for name in fix.labels)


@pytest.mark.parametrize("outcome", ["better", "unproven", "no_clear_gain"])
@pytest.mark.parametrize("sheet", [None, Sheet("fixed/to_label_2.csv", 50, 10, 900, is_for_proof=True)])
def test_the_lead_is_three_sentences(outcome, sheet):
    sentences = three_sentences(summary_of(two_labels(FEWER_FLAGS), outcome, sheet=sheet))
    assert [(". " in each, each[-1]) for each in sentences] == [(False, ".")] * 3
    assert "from 70.0% to 75.0%" in sentences[1]
    assert ("40 rows in fixed/to_label_2.html" in sentences[2]) == (sheet is not None)


def test_the_rounds_come_from_the_earlier_reports_of_the_same_task(tmp_path, caplog):
    fix = summary_of(two_labels(FEWER_FLAGS))
    stored = {
        2: summary_of(fix.production, "unproven", (0.02, -0.04, 0.08)),
        3: replace(fix, metric="accuracy"),
        4: replace(fix, labels=["ham", "spam"]),
        10: summary_of(fix.production, "unproven", (0.03, -0.01, 0.07)),
    }
    for number, earlier in stored.items():
        (tmp_path / f"fix-earlier-{number}.json").write_text(json.dumps(asdict(earlier)))
    (tmp_path / "fix-earlier-5.json").write_text("{")

    fix.earlier_reports = earlier_reports(tmp_path, fix)
    assert [each.page for each in fix.earlier_reports] == ["fix-earlier-2.html", "fix-earlier-10.html"]
    assert "fix-earlier-5.json" in caplog.text
    assert all(gain in Page(fix_page(fix)).text for gain in ("+2.0 (-4.0 to +8.0)", "+3.0 (-1.0 to +7.0)"))


def test_a_round_of_proof_has_its_page_its_labels_and_the_round_before(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logs = tiny.planted(count=300, agreement=0.05, seed=1).drop_duplicates("text")
    flags = tiny.fix_flags(tmp_path)
    tiny.model(id2label={0: "bad", 1: "good"}).save_pretrained(flags["model_name_or_path"])
    flags |= {"trained_model": flags.pop("model_name_or_path"), "production": logs[["text"]]}

    def labelled(sheet):
        assert Path(sheet.path).with_suffix(".html").exists()
        pd.read_csv(sheet.path).drop(columns="label").merge(logs).to_csv(sheet.path, index=False)
        return msft_trainer.fix(**flags)

    with monkeypatch.context() as patch:
        patch.setattr("msft_trainer.fixing.run.outcome_of", lambda *_, **__: "unproven")
        first = labelled(msft_trainer.fix(rows_to_label=60, **flags).sheet)
    proof = labelled(first.sheet)

    assert (proof.outcome, proof.production.is_proof) == ("better", True)
    assert sum(each.fresh_rows for each in proof.production.by_label) == first.sheet.rows
    recalls = [each.recall["treated"] for each in proof.production.by_label]
    assert np.mean(recalls) == pytest.approx(proof.differences["production"].treated, abs=0.03)
    assert [each.difference for each in proof.earlier_reports] == [first.differences["production"]]
    assert 'href="fix-earlier-1.html"' in Path("fixed/fix.html").read_text()
