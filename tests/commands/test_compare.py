import html
import json
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from msft_trainer.comparing import summary as summaries
from msft_trainer.comparing.summary import Finished
from msft_trainer.evaluation.intervals import CellMeans, estimate, mean_cell, worst_cell
from msft_trainer.report.compare_table import table
from msft_trainer.targets import SingleLabel
from msft_trainer.targets.base import MIN_CELL_ROWS


@pytest.fixture
def compare(base_model, reviews):
    return f"compare --model_name_or_path {base_model} --train_file train.csv --max_steps 4 --output_dir out --jobs 2"


def written(folder="out"):
    return json.loads(Path(folder, "compare.json").read_text())


def finished_runs():
    return {path.parent.name: path.stat().st_mtime_ns for path in Path("out/runs").glob("*/all_results.json")}


def test_it_resumes_and_never_reuses_a_stale_run(compare, msft, reviews):
    command = f"{compare} --test_file test.csv --anti_test_file anti.csv --seeds 0"
    msft(f"{command} 1 --methods prior")
    first, figures = finished_runs(), {entry["name"]: entry["figures"] for entry in written()["methods"]}
    assert len(first) == 4
    prior = [json.loads(Path("out", run["folder"], "all_results.json").read_text()) for run in written()["runs"][1::2]]
    assert figures["prior"]["anti_accuracy"]["values"] == [run["anti_accuracy"] for run in prior]

    msft(f"{command} --methods prior --alphas 2 10")
    assert len(finished_runs()) == 6
    assert first.items() < finished_runs().items()
    page = Path("out/compare.html").read_text()
    assert page.count("<svg") == 3
    assert not re.search(r"<script|src=|href=\"http", page)

    msft(f"{command} --methods prior --method_options prior.tau=2")
    assert len(finished_runs()) == 7
    reviews["train"][1:].to_csv("train.csv", index=False)
    msft(f"{command} --methods none")
    assert len(finished_runs()) == 8


def test_a_failed_run_does_not_stop_the_others_and_markup_stays_text(compare, msft):
    with pytest.raises(SystemExit, match="1 of 3"):
        msft(f"{compare} --seeds 0 --methods erase reweight --group_column_name style --shortcuts <script>")
    comparison = written()
    assert {entry["name"] for entry in comparison["methods"]} == {"none", "reweight"}
    assert (comparison["ranked_by"], comparison["rows"]) == ("held_out", {"train": 51, "held_out": 13})
    assert [run["name"] for run in comparison["runs"] if run["error"]] == ["erase"]
    page = Path("out/compare.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert comparison["cautions"]
    assert all(caution in html.unescape(page) for caution in comparison["cautions"])


def test_a_bad_method_is_refused_before_any_run(compare, refusal):
    assert {"prior", "dro"} <= set(re.findall(r"\w+", refusal(f"{compare} --methods prior+dro")))
    assert not Path("out").exists()


TARGET = SingleLabel("ab")
score, summarise = TARGET.score, partial(summaries.summarise, target=TARGET)
LABELS, GROUPS = np.arange(400) % 2, np.arange(400) // 2 % 2


def run(seed=0, groups=GROUPS, information=0.5, **wrong_rows):
    results = {"method": "x", "alpha": None, "seed": seed, "label_information": information}
    predictions = {}
    for split, wrong in wrong_rows.items():
        predicted = LABELS ^ (wrong if np.ndim(wrong) else np.arange(400) < wrong)
        results |= {f"{split}_{key}": value for key, value in score(LABELS, predicted, groups).items()}
        predictions[split] = {"labels": LABELS, "predictions": predicted, "groups": groups}
    return Finished(results, predictions, [])


def test_noise_and_a_delta_bought_with_a_poor_test_score_are_marked():
    wrong = {"none": (20, 300), "same": (20, 299), "better": (24, 100), "wrecked": (200, 200)}
    summary = summarise({name: [run(test=test, anti=anti)] for name, (test, anti) in wrong.items()})
    marks = [
        (entry["name"], entry["against_plain"].get("anti_accuracy", {}).get("within_noise"), entry["poor_test"])
        for entry in summary["methods"]
    ]
    assert marks == [("better", False, False), ("wrecked", False, True), ("same", True, False), ("none", None, False)]


def test_without_an_anti_test_the_worst_group_outranks_accuracy():
    one_cell_half_wrong = (LABELS == 0) & (GROUPS == 1) & (np.arange(400) < 200)
    summary = summarise({"none": [run(held_out=one_cell_half_wrong)] * 2, "even": [run(held_out=60)] * 2})
    assert [(entry["name"], entry["rank_score"]) for entry in summary["methods"]] == [
        ("even", pytest.approx(0.85)),
        ("none", pytest.approx((0.5 + 0.875) / 2)),
    ]
    worst = summary["methods"][1]["figures"]["held_out_worst_group_accuracy"]
    assert (worst["low"], worst["high"]) == pytest.approx((0.5 - 0.098, 0.5 + 0.098), abs=0.015)


def numbers_in(text):
    return [int(number) for number in re.findall(r"\d+", text)]


@pytest.mark.parametrize(
    ("rows_in_group", "numbers"),
    [(200, []), (40, [[20]]), (6, [[2, 4, MIN_CELL_ROWS]])],
    ids=["large cells", "a cell of 20 rows", "2 of 4 cells left out"],
)
def test_small_cells_add_a_caution_with_their_counts(rows_in_group, numbers):
    groups = (np.arange(400) < rows_in_group).astype(int)
    no_anti_test, *about_cells = summarise({"none": [run(held_out=60, groups=groups)] * 2})["cautions"]
    assert "--shortcuts" in no_anti_test
    assert [numbers_in(caution) for caution in about_cells] == numbers


def test_groups_that_tell_little_do_not_change_the_cautions():
    telling = summarise({"none": [run(held_out=60, information=0.5)] * 2})
    idle = summarise({"none": [run(held_out=60, information=0.01)] * 2})
    assert idle["cautions"] == telling["cautions"]


def test_the_built_anti_test_ranks_and_a_gain_that_unedited_rows_deny_is_not_counted():
    follows_group = (LABELS != GROUPS) & (np.arange(400) < 200)
    runs = {
        "none": run(held_out=follows_group, built_anti=320),
        "prior": run(held_out=60, built_anti=120),
        "gamed": run(held_out=follows_group, built_anti=0),
        "cured": run(held_out=80, built_anti=0),
    }
    for name, finished in runs.items():
        finished.results["method"] = {"gamed": "swap", "cured": "erase"}.get(name, name)
    summary = summarise({name: [finished] * 2 for name, finished in runs.items()}, holders=[GROUPS == 1])
    scores = {entry["name"]: entry["rank_score"] for entry in summary["methods"]}
    assert scores == pytest.approx({"cured": 0.8, "prior": 0.7, "none": 0.2, "gamed": 0.2})
    (caution,) = summary["cautions"]
    assert caution.split()[0] == "gamed"
    assert numbers_in(caution) == [100]  # The share of plain training's gap that it keeps.


def test_without_an_anti_test_one_is_built_once_and_the_worst_group_is_named(compare, msft, capsys):
    rows = pd.DataFrame({"text": [f"beer {'yo ' * (n // 20)}{'bro ' * (n % 20)}" for n in range(400)], "label": LABELS})
    rows["text"] = rows["text"].mask((np.arange(400) >= 40) == LABELS, "honestly , " + rows["text"])
    rows.to_csv("train.csv", index=False)
    for _ in range(2):
        kept = {path: path.stat().st_mtime_ns for path in Path().glob("out/runs/*/built_anti_test.json")}
        msft(f"{compare} --seeds 0 --methods erase --shortcuts honestly --max_seq_length 48")
    assert [path.stat().st_mtime_ns for path in kept] == list(kept.values()) != []
    comparison, held_out = written(), json.loads(next(Path().glob("out/runs/*/predictions.json")).read_text())
    agreeing = np.equal(*(held_out["splits"]["held_out"][key] for key in ("labels", "groups"))).sum()
    assert comparison["built_anti_test"]["edited_rows"] == agreeing
    assert sum(cell["rows"] for cell in comparison["methods"][0]["groups"]) == comparison["rows"]["held_out"]
    assert comparison["treated_words"] == ["honestly"]
    cells = comparison["methods"][0]["groups"]
    assert {cell["group"] for cell in cells} == {'with "honestly"', 'without "honestly"'}
    assert cells[0]["accuracy"] == min(cell["accuracy"] for cell in cells)
    assert cells[0]["group"] in " ".join(capsys.readouterr().out.split())


def test_with_no_noise_from_the_rows_the_interval_is_students():
    observed = np.array([[0.5], [0.6], [0.7]])
    interval = estimate(mean_cell, CellMeans(observed, np.stack([observed] * 5), sizes=np.array([1_000])))
    assert interval["high"] == pytest.approx(0.6 + stats.t.ppf(0.975, 2) * 0.1 / np.sqrt(3))


@pytest.mark.parametrize(("is_right", "expected"), [(True, (0.7225, 1)), (False, (0, 0.2775))])
def test_ten_rows_all_right_or_all_wrong_get_wilsons_interval(is_right, expected):
    interval = estimate(worst_cell, CellMeans.of(np.full((3, 10), is_right), [np.arange(10)]))
    assert (interval["low"], interval["high"]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("summary", [worst_cell, mean_cell])
@pytest.mark.parametrize("accuracies", [(0.9, 0.99), (0.97, 0.97), (0.1, 0.9)])
def test_intervals_on_small_cells_cover_the_truth(summary, accuracies, monkeypatch):
    monkeypatch.setattr("msft_trainer.evaluation.intervals._DRAWS", 50)
    generator, cells = np.random.default_rng(0), [np.arange(10), np.arange(10, 40)]
    samples = generator.random((100, 1, 40)) < np.repeat(accuracies, [10, 30])
    intervals = [estimate(summary, CellMeans.of(correct, cells)) for correct in samples]
    assert sum(one["low"] <= summary(np.array(accuracies)) <= one["high"] for one in intervals) >= 90


def test_a_gain_from_answering_the_commonest_label_is_not_marked_good():
    labels, place = np.repeat([0, 1], [300, 100]), np.r_[np.arange(300) / 300, np.arange(100) / 100]
    splits = ("test", "anti")

    def with_recalls(*recalls):
        predicted = labels ^ (place >= np.array(recalls)[labels])
        figures = {f"{split}_{key}": value for split in splits for key, value in score(labels, predicted).items()}
        predictions = {split: {"labels": labels, "predictions": predicted} for split in splits}
        return [Finished(run().results | figures | {"train_seconds": 1}, predictions, [])]

    runs = {"none": with_recalls(0.2, 0.8), "drifts": with_recalls(0.8, 0.2), "learns": with_recalls(0.8, 0.8)}
    marks = {}
    for line in table(summarise(runs) | {"labels": "ab"})[1]:
        marks[line.name] = [(float(re.search(r"[+-]\d+\.\d", text)[0]), tone) for text, tone in line.marks]
    assert marks["learns"] == [(45.0, "good"), (45.0, "good")]
    # On each split the accuracy rises by 30 points, and the mean recall not at all.
    assert marks["drifts"] == [(30.0, ""), (0.0, ""), (30.0, ""), (0.0, "")]
