"""Which labels may prove, and how many rows of the log each stands for."""

import gzip
from pathlib import Path

import pandas as pd
import pytest
from labelling.labelling_desk import fill, read, run, texts

from benchmarks import label_simulation, proof_simulation
from msft_trainer.labelling.task import digest_of

LOG = pd.DataFrame({"text": texts(200)})
LABELS = ["bad", "good"] * 100


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_repeated_text_is_labelled_once_and_weighs_what_it_weighs_in_the_log():
    log = pd.concat([LOG[:39], pd.DataFrame({"text": ["ping"] * 961})])
    rows = fill(run(log)[1], "good")
    evidence, _ = run(log)
    weights = dict(zip(evidence.rows, evidence.weights, strict=True))
    assert (rows["text"].tolist().count("ping"), weights.pop(("ping",))) == (1, 961)
    assert list(weights.values()) == pytest.approx([39 / 19] * 19)


def test_blank_and_unsure_rows_are_counted_and_only_the_blank_ones_are_made_up_for():
    fill(run(LOG)[1], ["good"] * 12 + ["?"] * 4 + [""] * 4)
    evidence, _ = run(LOG)
    counts = evidence.counts
    assert (counts.proving, counts.cannot_tell, counts.skipped) == (12, 4, 4)
    assert evidence.weights == pytest.approx([200 / 16] * 12)


def test_the_weights_of_several_rounds_add_up_to_the_log():
    for wanted in (20, 50, 120):
        fill(run(LOG, wanted)[1], "good")
    assert run(LOG)[0].weights.sum() == pytest.approx(200)


@pytest.mark.parametrize(
    ("columns", "options", "proving", "teaching"),
    [
        ({"label": LABELS}, {}, 200, 0),
        ({"truth": LABELS}, {"production_label_column_name": "truth"}, 200, 0),
        ({"label": LABELS[:30] + [None] * 170}, {}, 0, 30),
        ({"label": LABELS, "prediction": LABELS}, {}, 0, 200),
        ({"prediction": LABELS}, {"production_label_column_name": "prediction"}, 0, 200),
        ({"label": LABELS, "score": 0.9}, {}, 0, 200),
        ({"label": "bad"}, {}, 0, 0),
    ],
    ids=["whole", "named", "complaints", "copied answers", "named answers", "a pipeline's", "the model's own"],
)
def test_a_files_own_labels_prove_only_if_people_gave_all_of_them(columns, options, proving, teaching):
    evidence, _ = run(LOG.assign(**columns), **options)
    assert (evidence.counts.proving, evidence.counts.teaching_only) == (proving, teaching)


def test_a_sheet_that_a_model_filled_in_proves_nothing():
    fill(run(LOG)[1], LABELS[:20], "prediction")
    evidence, _ = run(LOG)
    assert (evidence.is_by_model.sum(), evidence.weights.sum()) == (20, 0)


def test_the_sheet_hides_what_the_model_answered():
    log = LOG.assign(user="someone", answer=LABELS, p=0.25, response='{"label": "good"}')
    assert list(read(run(log)[1])) == ["msft_id", "user", "text", "label"]


def test_next_month_keeps_the_earlier_labels_and_draws_from_the_new_log():
    fill(run(LOG)[1], "good")
    later = pd.DataFrame({"text": texts(100, start=1)})
    rows = fill(run(later)[1], "bad")
    evidence, _ = run(later)
    assert set(rows["text"]) <= set(later["text"])
    assert (evidence.weights.tolist(), evidence.earlier_weights.tolist()) == (
        pytest.approx([0] * 20 + [5] * 20),
        pytest.approx([0.05] * 20 + [0] * 20),
    )


def test_rows_that_the_model_has_trained_on_have_no_say():
    rows = fill(sheet := run(LOG)[1], "good")
    evidence, waiting = run(sheet, learnt={digest_of(text) for text in rows["text"]})
    assert (evidence.counts.proving, len(evidence.rows)) == (0, 20)
    assert set(read(waiting)["text"]).isdisjoint(rows["text"])


def test_a_folder_of_nested_logs_in_another_encoding_gives_the_same_sheet():
    Path("logs").mkdir()
    log = LOG + " café"
    for number, part in enumerate((log[:80], log[80:])):
        lines = "".join(f'{{"request": {{"body": "{text}"}}}}\n' for text in part["text"])
        Path(f"logs/{number}.jsonl.gz").write_bytes(gzip.compress(lines.encode("cp1252")))
    _, sheet = run("logs", production_text_column_names=["request.body"], production_encoding="cp1252")
    assert read(sheet).equals(read(run(log, folder="clean")[1]))


@pytest.mark.parametrize("name", ["repeats", "10% rare, repeats, 2 rounds, 20% blank"])
def test_simulated_figures_are_unbiased_and_their_intervals_hold(name):
    found = label_simulation.simulate(label_simulation.SETTINGS[name], trials=60)
    assert max(abs(found["score_bias"]), abs(found["gain_bias"])) < 0.03
    assert min(found["score_coverage"], found["gain_coverage"]) >= 0.9


def test_a_second_sheet_proves_a_real_gain_and_not_a_false_one():
    assert proof_simulation.simulate("5/10", trials=20)[-1] >= 0.7
    assert proof_simulation.simulate("0/10", trials=20)[-1] <= 0.05
