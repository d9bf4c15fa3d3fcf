"""Conditions of other machines and of the Hub, simulated on one CPU."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import tiny
import torch
from every_method import BY_STYLE, EVERY_METHOD
from transformers import Trainer, TrainingArguments

from msft_trainer import MitigationTrainer, PlanConfig
from msft_trainer.comparing import sweep
from msft_trainer.comparing.arguments import SweepArguments
from msft_trainer.errors import UsageError
from msft_trainer.methods.context import Context
from msft_trainer.methods.dro import Dro
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.splits import Splits
from msft_trainer.training import run_plan

pytestmark = pytest.mark.usefixtures("reviews")


@pytest.fixture
def flags(base_model):
    return (
        f"--model_name_or_path {base_model} --train_file train.csv --test_file test.csv --max_steps 1 --output_dir out"
    )


def test_dro_outlives_a_step_that_overflows(tmp_path, monkeypatch):
    end_step, seen = Dro.end_step, []

    def overflow_once(self):
        self._loss_sums[0] += 0 if seen else torch.inf
        end_step(self)
        seen.append(self.state["log_q"].exp())

    monkeypatch.setattr(Dro, "end_step", overflow_once)
    tiny.trained(MitigationTrainer, tmp_path, method=EVERY_METHOD["dro"], plan=BY_STYLE)
    assert seen[0].tolist() == pytest.approx([0.25] * 4)
    assert seen[-1].std() > 0.01


def test_the_encoder_embedder_refuses_quantized_weights(tmp_path):
    net = tiny.model()
    net.bert.codes = torch.nn.Parameter(torch.zeros(2, dtype=torch.int8), requires_grad=False)
    with pytest.raises(UsageError, match="cannot read quantized"):
        tiny.trained(MitigationTrainer, tmp_path, net, method="prior", plan=PlanConfig(embedder="encoder"))


def test_under_zero_3_given_groups_work_and_clusters_are_refused(tmp_path, monkeypatch):
    whole = tiny.trained(MitigationTrainer, tmp_path, method="prior", plan=BY_STYLE)
    monkeypatch.setattr(run_plan, "gathered_word_embeddings", lambda model: None)
    assert tiny.distance(tiny.trained(MitigationTrainer, tmp_path, method="prior", plan=BY_STYLE), whole) == 0
    with pytest.raises(UsageError, match="ZeRO-3, so they cannot be clustered"):
        tiny.trained(MitigationTrainer, tmp_path, method="prior")


@pytest.mark.parametrize("name", ["jtt", "dfr"])
def test_a_preparation_that_runs_out_of_memory_is_tried_again(name, tmp_path, monkeypatch):
    batches, sizes = Context.batches, []

    def fail_once(self, *args):
        sizes.append(self.batch_size)
        if len(sizes) == 1:
            raise RuntimeError("CUDA out of memory.")
        return batches(self, *args)

    monkeypatch.setattr(Context, "batches", fail_once)
    args = {"auto_find_batch_size": True}
    ours = tiny.trained(MitigationTrainer, tmp_path, args=args, method=EVERY_METHOD[name], plan=BY_STYLE)
    assert sizes[1] < sizes[0]
    assert tiny.distance(ours, tiny.model()) > 1e-3


def test_the_command_takes_one_of_several_gpus_and_says_so(monkeypatch, caplog):
    set_up = TrainingArguments.__post_init__
    monkeypatch.setattr(TrainingArguments, "__post_init__", lambda self: (set_up(self), setattr(self, "_n_gpu", 4)))
    assert Recipe.from_settings({"train_file": "train.csv", "output_dir": "out"}).training_arguments().n_gpu == 1
    assert "one of 4 GPUs" in caplog.text


def test_use_cpu_holds_for_scoring_and_predicting(flags, msft, monkeypatch):
    asked = mock.Mock(return_value=torch.device("cpu"))
    monkeypatch.setattr("msft_trainer.models.classifier.prediction_device", asked)
    msft(f"train {flags} --method none --use_cpu")
    msft("predict test.csv --model_name_or_path out --output_dir on_cpu --use_cpu")
    msft("predict test.csv --model_name_or_path out --output_dir on_gpu")
    assert asked.call_args_list == [mock.call(True), mock.call(True), mock.call(False)]


def test_the_hub_gets_the_scored_folder_and_its_refusal_is_named(flags, refusal, monkeypatch):
    pushed = []

    def forbidden(self):
        pushed.extend(os.listdir(self.args.output_dir))
        raise OSError("403 Forbidden")

    monkeypatch.setattr(Trainer, "init_hf_repo", lambda self: None)
    monkeypatch.setattr(Trainer, "_finish_current_push", lambda self: None)
    monkeypatch.setattr(Trainer, "push_to_hub", forbidden)
    assert "the Hub refused them (403" in refusal(f"train {flags} --method none --push_to_hub --save_strategy no")
    assert ("all_results.json" in pushed, ".msft_unscored" in pushed) == (True, False)


def test_runs_of_two_revisions_of_a_hub_model_get_two_folders(monkeypatch):
    recipe, folders = Recipe.from_settings({"train_file": "train.csv"}), set()
    for commit in ("aaa", "bbb", "aaa"):
        monkeypatch.setattr("msft_trainer.models.loading.cached_file", lambda *_, at=commit: f"/{at}/config.json")
        folders.add(sweep.lay_out(recipe, SweepArguments(), Splits.load(recipe.data), Path("out"))[0].folder)
    assert len(folders) == 2


def test_a_comparison_survives_labels_that_the_terminal_cannot_show(flags, reviews):
    for name in ("train", "test"):
        reviews[name].replace({"0.4": "плохо", "1.0": "хорошо"}).to_csv(f"{name}.csv", index=False)
    command = [sys.executable, "-m", "msft_trainer", "compare", *flags.split(), "--methods", "none", "--seeds", "0"]
    subprocess.run(command, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, check=True, capture_output=True)
    assert json.loads(Path("out/compare.json").read_bytes())["labels"] == ["плохо", "хорошо"]
