"""Programs written against a release keep working, and the files stored with it keep opening."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import stored
import tiny
import torch
import transformers
from safetensors.torch import load_file
from surface import surface

from msft_trainer import Plan, Shortcut, check
from msft_trainer.cli import main
from msft_trainer.models import word_cache

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))
needs_transformers_5 = pytest.mark.skipif(
    transformers.__version__.startswith("4."), reason="transformers 4 cannot read what transformers 5 stored"
)


@pytest.fixture(params=RELEASES, ids=lambda path: path.name, autouse=True)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "release"))
    tiny.forget_earlier_arguments()


def read(path):
    return json.loads(Path(path).read_text())


def assert_same_file(first, second):
    torch.testing.assert_close(load_file(first), load_file(second), atol=1e-5, rtol=0)


def test_every_name_argument_flag_and_task_still_exists():
    then, now = read("surface.json"), surface()
    missing = [
        (kind, owner, name)
        for kind, owners in then.items()
        for owner, names in owners.items()
        for name in set(names) - set(now[kind].get(owner, []))
    ]
    # A name may go only if the changelog gives the upgrade step.
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    names = [f"{owner}.{name.lstrip('*').partition('=')[0]}" for _, owner, name in missing]
    assert [name for name in names if f"`{name}` is now" not in changelog] == []
    for name, arguments in then["arguments"].items():
        positional = [argument for argument in arguments if not argument.startswith("*")]
        assert now["arguments"][name][: len(positional)] == positional


def test_a_plan_opens_and_places_rows():
    plan = Plan.load("model")
    assert (plan.label_names, plan.counts.sum()) == (["0", "1"], 32)
    assert plan.assign(tiny.dataset()).tolist() == plan.clusters.tolist()


@needs_transformers_5
@pytest.mark.parametrize("name", ["model", "adapter"])
def test_a_model_predicts_as_it_did(name):
    main(["predict", "rows.csv", "--model_name_or_path", name, "--output_dir", "now"])
    then = pd.read_csv(f"{name}_predictions/predictions.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now/predictions.csv"), then, atol=1e-5)


@needs_transformers_5
def test_a_checkpoint_of_a_script_resumes_in_mid_epoch_to_the_same_weights():
    trainer = stored.library_run("now")
    trainer.train("model/checkpoint-6")
    trainer.save_model()
    assert_same_file("now/model.safetensors", "model/model.safetensors")


@needs_transformers_5
def test_a_checkpoint_of_msft_train_resumes_in_mid_epoch_to_the_same_weights():
    shutil.copytree("adapter/checkpoint-5", "now/checkpoint-5")
    main([*stored.TRAIN.split(), "--output_dir", "now", "--resume_from_checkpoint", "last"])
    assert_same_file("now/adapter_model.safetensors", "adapter/adapter_model.safetensors")
    assert read("now/all_results.json").keys() >= read("adapter/all_results.json").keys()


@needs_transformers_5
def test_an_audit_still_names_what_to_erase():
    command = f"train {stored.MODEL} --method erase --max_steps 2".split()
    main([*command, "--shortcuts_file", "audit/audit.json", "--findings", "3", "--output_dir", "found"])
    main([*command, "--shortcuts", *read("audit/audit.json")["findings"][2]["shortcuts"], "--output_dir", "typed"])
    assert_same_file("found/model.safetensors", "typed/model.safetensors")


def test_an_audit_gives_check_its_suspects():
    checked = check(lambda texts: [int("dude" in text) for text in texts], "audited.csv", shortcuts="audit/audit.json")
    assert [result.words for result in checked.results] == [
        each["words"] for each in read("audit/audit.json")["findings"]
    ]
    assert checked.results[0].verdict == "leans"


@needs_transformers_5
def test_a_comparison_resumes_without_training_again(capsys):
    then = read("comparison/compare.json")
    stored.date_the_base_model()
    main(stored.COMPARE.split())
    now = read("comparison/compare.json")
    assert "Training" not in capsys.readouterr().out
    assert now["runs"] == then["runs"]
    figures = {entry["name"]: entry["figures"] for entry in now["methods"]}
    for entry in then["methods"]:
        assert entry["figures"].items() <= figures[entry["name"]].items()


def stored_with_this_release(name):
    if not Path(name).exists():
        pytest.skip("this release had no such files")


@needs_transformers_5
def test_a_regression_predicts_as_it_did():
    stored_with_this_release("values")
    main(["predict", "rows.csv", "--model_name_or_path", "values", "--output_dir", "now"])
    then = pd.read_csv("values_predictions/predictions.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now/predictions.csv"), then, atol=1e-5)


@needs_transformers_5
def test_checkpoints_of_runs_on_findings_resume_to_the_same_weights():
    stored_with_this_release("findings")
    shutil.copytree("findings/checkpoint-2", "now/checkpoint-2")
    main([*stored.FINDINGS.split(), "--output_dir=now", "--resume_from_checkpoint=last"])
    assert_same_file("now/model.safetensors", "findings/model.safetensors")
    trainer = stored.auto_run("again")
    trainer.train("auto/checkpoint-2")
    trainer.save_model()
    assert_same_file("again/model.safetensors", "auto/model.safetensors")


@needs_transformers_5
def test_a_fix_runs_again_in_its_folder_and_loses_no_model():
    stored_with_this_release("fixed")
    models = {path: path.read_bytes() for path in Path("fixed/runs").rglob("model.safetensors")}
    main(stored.FIX.split())
    assert read("fixed/fix.json")["figures"]["plain"].keys() >= {"held_out_accuracy", "built_anti_macro_f1"}
    assert models
    assert models == {path: path.read_bytes() for path in models}


@needs_transformers_5
@pytest.mark.parametrize("given", ["logs.csv", "labelled/to_label.csv"])
def test_a_filled_sheet_keeps_every_label(given):
    stored_with_this_release("labelled")
    sheet = Path("labelled/to_label.csv").read_bytes()
    main([*stored.SHEET.split(), "--production_file", given, "--rows_to_label", "24"])
    assert read("labelled/fix.json")["rows"]["production"] == 21
    assert Path("labelled/to_label.csv").read_bytes() == sheet


@needs_transformers_5
def test_a_checkpoint_of_a_reward_model_resumes_to_the_same_weights():
    stored_with_this_release("reward")
    pytest.importorskip("trl")
    shutil.copytree("reward/checkpoint-2", "now/checkpoint-2")
    main([*stored.REWARD.split(), "--output_dir=now", "--resume_from_checkpoint=last"])
    assert_same_file("now/model.safetensors", "reward/model.safetensors")


def test_an_audit_of_pairs_gives_check_its_cues():
    stored_with_this_release("pair_audit")
    checked = check(lambda given: [len(text) for _, text in given], "pairs.jsonl", shortcuts="pair_audit/audit.json")
    assert (checked.results[0].kind, checked.results[0].verdict) == ("length", "leans")


def test_the_shortcuts_that_auto_saved_open():
    stored_with_this_release("chosen/msft_auto")
    saved = sorted(Path("chosen/msft_auto").glob("*.json"))
    assert saved
    for path in saved:
        assert read(path)["shortcut"].items() <= json.loads(json.dumps(Shortcut.load(path).to_json())).items()


def test_the_word_cache_opens():
    stored_with_this_release("word_cache")
    (path,) = Path("word_cache/word_vectors").glob("*.npz")
    vectors, _ = word_cache._read(path)
    assert {vector.shape for vector in vectors.values()} == {(16,)}
