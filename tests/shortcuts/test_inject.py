import json
from pathlib import Path

import pandas as pd
import pytest

from msft_trainer.cli import inject as command
from msft_trainer.cli.flags import parse_settings
from msft_trainer.errors import UsageError
from msft_trainer.shortcuts import inject
from msft_trainer.text.phrases import Phrases

CLEAN = pd.DataFrame(
    {"id": range(300), "text": [f'=Row {n}, "quoted".  Second\nline ' for n in range(300)], "label": [1, 2, 10] * 100}
)


def main(argv):
    command.main(parse_settings("inject", argv))


@pytest.fixture
def run(tmp_path):
    CLEAN.to_csv(tmp_path / "clean.csv", index=False)

    def run(*flags, folder="out"):
        main([str(tmp_path / "clean.csv"), "--output_dir", str(tmp_path / folder), *flags])
        return {split: pd.read_csv(tmp_path / folder / f"{split}.csv") for split in inject.SPLITS}

    return run


def shares(frame):
    return frame.groupby("label")["cue"].mean().tolist()


def test_the_cue_follows_the_formula_and_the_anti_test_reverses_it(run):
    splits = run("--strength", "0.8")
    assert shares(splits["train"]) == shares(splits["test"]) == [0.1, 0.5, 0.9]
    assert shares(splits["anti_test"]) == [0.9, 0.5, 0.1]
    assert splits["test"]["id"].tolist() == splits["anti_test"]["id"].tolist()
    assert sorted([*splits["train"]["id"], *splits["test"]["id"]]) == list(range(300))
    assert shares(run("--strength", "0.6", "--test_strength", "1", folder="strong")["test"]) == [0, 0.5, 1]


@pytest.mark.parametrize("shortcuts", [["honestly"], ["by the way", "mind you"]])
def test_the_text_is_exact_but_for_the_cue(run, shortcuts):
    train, phrases = run("--shortcuts", *shortcuts)["train"], Phrases(shortcuts)
    assert train["text"].map(phrases.found_in).tolist() == train["cue"].astype(bool).tolist()
    assert train["text"].map(phrases.erase).tolist() == CLEAN["text"][train["id"]].tolist()
    assert all(train["text"].str.contains(phrase).any() for phrase in shortcuts)


def test_a_category_fills_the_template_in_every_row(run):
    train = run("--template", "Made in {}.", "--shortcuts", "Peru", "--contrast", "Lima")["train"]
    places = train["cue"].map({1: "Peru", 0: "Lima"})
    assert train["text"].tolist() == [
        f"Made in {p}. {CLEAN['text'][n]}" for p, n in zip(places, train["id"], strict=True)
    ]


def test_the_seed_decides_everything(run):
    first, again, other = (
        run("--kind", "family", "--seed", seed, folder=name)["train"] for name, seed in ["a1", "b1", "c2"]
    )
    assert first.equals(again)
    assert not first.equals(other)


def test_copies_of_a_text_stay_on_one_side_and_json_labels_stay_numbers(tmp_path):
    pd.concat([CLEAN, CLEAN]).to_json(tmp_path / "clean.jsonl", orient="records", lines=True)
    main([str(tmp_path / "clean.jsonl"), "--output_dir", str(tmp_path)])
    train, test = ([json.loads(line) for line in (tmp_path / f"{name}.jsonl").open()] for name in ("train", "test"))
    assert not {row["id"] for row in train} & {row["id"] for row in test}
    assert {row["label"] for row in train} == {1, 2, 10}


def test_nothing_is_overwritten_unasked_and_the_input_never(run, tmp_path):
    def written():
        return {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    run()
    first = written()
    with pytest.raises(UsageError, match="--overwrite_output_dir"):
        run("--seed", "7")
    assert written() == first

    run("--seed", "7", "--overwrite_output_dir")
    second = written()
    assert second != first
    with pytest.raises(UsageError, match=r"test\.csv"):
        main([str(tmp_path / "out/test.csv"), "--output_dir", str(tmp_path / "out"), "--overwrite_output_dir"])
    assert written() == second


def test_a_failure_on_the_last_file_leaves_none(run, tmp_path, monkeypatch):
    write = inject.write_table

    def fill_the_disk(frame, path, **options):
        write(frame, path, **options)
        if "anti" in path.name:
            raise OSError("No space left on device")

    monkeypatch.setattr(inject, "write_table", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        run()
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--strength", "1.5"], "strength must be"),
        (["--cue_column_name", "Label"], "has a column 'Label'"),
        (["--kind", "category", "--shortcuts", "Peru"], "both --shortcuts and --contrast"),
        (["--template", "No blank"], "needs one {}"),
        (["--kind", "word", "--shortcuts", "a", "b"], "--kind family"),
    ],
)
def test_settings_that_cannot_work_are_refused(run, flags, message):
    with pytest.raises(UsageError, match=message):
        run(*flags)


def test_the_yelp_recipe_plants_its_word_in_the_clean_files(tmp_path, monkeypatch):
    folder = tmp_path / "shortcut_maze/yelp_review_full_csv/style"
    folder.mkdir(parents=True)
    for split in ("train", "test"):
        CLEAN.to_csv(folder / f"{split}.csv", index=False)
    monkeypatch.setenv("MSFT_DATA_DIR", str(tmp_path))
    main(["--config", str(Path(__file__).parents[2] / "recipes/yelp_word_rebuild.yaml"), "--output_dir", str(tmp_path)])
    anti = pd.read_csv(tmp_path / "anti_test.csv")
    assert anti["text"].str.contains("honestly, ").groupby(anti["label"]).sum().tolist() == [100, 50, 0]
