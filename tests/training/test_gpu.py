"""Training and prediction on an accelerator. Most tests run on CUDA if it is there, and else on the stand-in."""

import gc
import warnings
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from every_method import BY_STYLE, EVERY_METHOD
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from stand_in_device import stand_in_device
from transformers import AutoModelForSequenceClassification, Trainer, TrainerCallback, pipeline

from msft_trainer import MitigationTrainer, PlanConfig, StretchConfig, check, cli, fix
from msft_trainer.data.preferences import read_preferences
from msft_trainer.data.table import TargetOptions
from msft_trainer.errors import UsageError
from msft_trainer.models.any_model import with_own_target
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.device import vacate
from msft_trainer.models.reward import RewardModel

ROWS = pd.DataFrame(tiny.rows(64))
TEXTS = [ROWS["text"].tolist()]
ON_GPU = {"use_cpu": False}
# Fused AdamW knows no stand-in device.
TRAINING = "--optim adamw_torch --learning_rate 0.01 --disable_tqdm true --dataloader_pin_memory false"


@pytest.fixture(params=["stand_in", pytest.param("cuda", marks=tiny.needs_gpu)])
def gpu(request, tmp_path, monkeypatch):
    """Gives the type of the device, and a folder to work in."""
    monkeypatch.chdir(tmp_path)
    tiny.forget_earlier_arguments()
    ROWS.to_csv("rows.csv", index=False)
    if request.param == "cuda":
        yield "cuda"
        vacate()
    else:
        with stand_in_device() as device:
            yield device.type
            vacate()
    tiny.forget_earlier_arguments()


def saved(net, folder="model"):
    net.save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    return folder


def models_on(device_type):
    """Counts the tables of word embeddings there, even those that only wait for the garbage collector."""
    tables = [each for each in gc.get_objects() if type(each) is torch.nn.Embedding]
    words = [each for each in tables if each.num_embeddings == len(tiny.VOCABULARY)]
    return sum(each.weight.device.type == device_type for each in words)


def memory_for(tokens):
    """Within this block, a batch of more tokens asks its device for more memory than any has."""

    def allocate(module, inputs):
        if isinstance(module, torch.nn.Embedding) and inputs[0].numel() > tokens:
            torch.empty(2**42, dtype=torch.uint8, device=inputs[0].device)

    return torch.nn.modules.module.register_module_forward_pre_hook(allocate)


@pytest.mark.parametrize("name", EVERY_METHOD)
def test_every_method_trains_as_on_the_cpu(name, gpu):
    options = {"method": EVERY_METHOD[name], "plan": BY_STYLE}
    expected = tiny.weights(tiny.trained(MitigationTrainer, "out", **options))
    weights = tiny.weights(tiny.trained(MitigationTrainer, "out", args=ON_GPU, **options))
    assert weights.device.type == gpu
    tolerance = 0.05 if name == "dfr" else 1e-3  # Its weights are in the hundreds.
    torch.testing.assert_close(weights.cpu(), expected, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("embedder", ["word_embeddings", "encoder"])
def test_a_plan_is_made_from_a_model_on_the_device(embedder, gpu):
    options = {"method": "stretch", "plan": PlanConfig(embedder=embedder, num_clusters=2)}
    expected = tiny.trained(MitigationTrainer, "out", **options).plan
    plan = tiny.trained(MitigationTrainer, "out", args=ON_GPU, **options).plan
    assert plan.counts.sum() == 32
    assert sorted(plan.counts.tolist()) == sorted(expected.counts.tolist())


@pytest.mark.parametrize(
    ("method", "outputs"),
    [("none", 1), ("prior", 2), ("dfr", 2), ("self", 2), ("jtt", 2), ("nfl_co", 2), ("stretch_output", 2)],
)
def test_no_pass_is_outside_the_trainers_autocast(method, outputs, gpu):
    net, data = tiny.model(num_labels=outputs).bfloat16(), tiny.dataset()
    net.classifier.float()
    if outputs == 1:
        data = data.remove_columns("label").add_column("label", [float(label) for label in data["label"]])
    start = net.classifier.weight.detach().clone()
    config = StretchConfig(layer="output") if method == "stretch_output" else EVERY_METHOD[method]
    tiny.trained(MitigationTrainer, "out", net, data, args=ON_GPU | {"bf16": True}, method=config, plan=BY_STYLE)
    assert (net.classifier.weight.detach().cpu() - start).abs().max() > 1e-4


def test_predict_answers_as_on_the_cpu(gpu):
    expected = Classifier(saved(tiny.model()), use_cpu=True).outputs(TEXTS)
    for folder, flags, tolerance in (("full", "", 1e-4), ("half", "--bf16", 0.05)):
        cli.main(f"predict rows.csv --model_name_or_path model --output_dir {folder} {flags}".split())
        labelled = pd.read_csv(f"{folder}/predictions.csv")
        np.testing.assert_allclose(labelled.filter(like="probability_"), expected, atol=tolerance)


def test_check_judges_as_on_the_cpu(gpu):
    on_cpu = Classifier(saved(tiny.model()), use_cpu=True)
    expected = check(on_cpu, ROWS, shortcuts=["honestly"], max_predictions=400).results[0]
    on_gpu = Classifier("model")
    result = check(on_gpu, ROWS, shortcuts=["honestly"], max_predictions=400).results[0]
    assert (on_cpu.model.device.type, on_gpu.model.device.type) == ("cpu", gpu)
    assert result.verdict == expected.verdict


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=["bf16", "fp16"])
@pytest.mark.parametrize("architecture", ["bert", "llama"])
def test_a_model_keeps_its_stored_dtype_and_its_logits_are_not_rounded(architecture, dtype, gpu):
    classifier = Classifier(saved(tiny.model(architecture, num_labels=1, problem_type="regression").to(dtype)))
    values = classifier.outputs(TEXTS)
    assert (classifier.model.dtype, classifier.model.device.type) == (dtype, gpu)
    np.testing.assert_allclose(values, Classifier("model", use_cpu=True).outputs(TEXTS), atol=0.15)
    assert (torch.tensor(values).to(dtype).float().numpy() != values).mean() > 0.9


def test_a_stock_adapter_is_not_merged_into_half_precision_weights(gpu):
    base = AutoModelForSequenceClassification.from_pretrained(saved(tiny.model("llama").bfloat16(), "base"))
    get_peft_model(base, LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)).save_pretrained("adapter")
    classifier = Classifier("adapter")
    expected = Classifier("adapter", use_cpu=True).outputs(TEXTS)
    np.testing.assert_allclose(classifier.outputs(TEXTS), expected, atol=0.05)
    assert {weight.dtype for name, weight in classifier.model.named_parameters() if "lora_" in name} == {torch.float32}


@pytest.mark.parametrize(("flags", "frozen"), [("--use_peft", {torch.bfloat16}), ("", set())], ids=["lora", "whole"])
@pytest.mark.parametrize("architecture", ["bert", "llama"])
def test_a_bf16_model_trains_in_fp32_only_the_weights_that_move(architecture, flags, frozen, gpu, monkeypatch):
    saved(tiny.model(architecture).base_model.bfloat16(), "base")
    dtypes, train = {True: set(), False: set()}, Trainer.train

    def watched(self, *args, **kwargs):
        for name, weight in self.model.named_parameters():
            if "original_module" not in name:
                dtypes[weight.requires_grad].add(weight.dtype)
        return train(self, *args, **kwargs)

    monkeypatch.setattr(Trainer, "train", watched)
    files = "--model_name_or_path base --train_file rows.csv --test_file rows.csv --output_dir out"
    cli.main(f"train {files} --method stretch --alpha 0.9 --bf16 true --num_train_epochs 8 {TRAINING} {flags}".split())
    assert dtypes == {True: {torch.float32}, False: frozen}
    if flags:
        assert any(weight.any() for name, weight in load_file("out/adapter_model.safetensors").items() if "_B" in name)
    outputs = Classifier("out").outputs(TEXTS)
    assert (outputs.argmax(axis=1) == ROWS["label"]).mean() > 0.6
    np.testing.assert_allclose(outputs, Classifier("out", use_cpu=True).outputs(TEXTS), atol=0.15)


@pytest.mark.parametrize("flags", ["", "--use_peft --bf16 true"], ids=["whole", "lora"])
def test_a_reward_model_trains_and_scores_as_on_the_cpu(flags, gpu):
    pytest.importorskip("trl")
    saved(tiny.model("llama").base_model.bfloat16(), "base")
    good, bad = (ROWS["text"][ROWS["label"] == label].tolist() for label in (1, 0))
    pairs = pd.DataFrame({"prompt": "beer . ", "chosen": good, "rejected": bad})
    pairs.to_json("pairs.jsonl", orient="records", lines=True)
    files = "--model_name_or_path base --train_file pairs.jsonl --output_dir out"
    cli.main(f"train {files} --method poe --num_train_epochs 8 {TRAINING} {flags}".split())
    responses = [
        response for pair in read_preferences("pairs.jsonl", TargetOptions(), "pairs").pairs for response in pair
    ]
    rewards = RewardModel("out").rewards(responses)
    np.testing.assert_allclose(rewards, RewardModel("out", use_cpu=True).rewards(responses), atol=0.2, rtol=0.05)
    assert (rewards[0::2] > rewards[1::2]).mean() > 0.6


def test_prediction_halves_its_batch_until_it_fits(gpu):
    expected = Classifier(saved(tiny.model())).outputs(TEXTS)
    with memory_for(tokens=100):
        np.testing.assert_allclose(Classifier("model").outputs(TEXTS), expected, atol=1e-4)
    with memory_for(tokens=5), pytest.raises(UsageError, match="single text"):
        Classifier("model").outputs(TEXTS)


def test_a_pipeline_halves_its_batch_too(gpu):
    own = pipeline("text-classification", tiny.model().eval(), tokenizer=tiny.tokenizer(), device=torch.device(gpu, 0))
    expected = with_own_target(own).outputs(TEXTS)
    with memory_for(tokens=100):
        np.testing.assert_allclose(with_own_target(own).outputs(TEXTS), expected, atol=1e-4)


def test_models_take_turns_on_the_device(gpu):
    first, second = Classifier(saved(tiny.model())), Classifier("model")
    expected = first.outputs(TEXTS)
    second.outputs(TEXTS)
    assert (first.model.device.type, second.model.device.type) == ("cpu", gpu)
    np.testing.assert_allclose(first.outputs(TEXTS), expected, atol=1e-6)
    assert (first.model.device.type, second.model.device.type) == (gpu, "cpu")


def test_a_function_may_return_tensors_on_the_device(gpu):
    def model(texts):
        chances = [[0.25, 0.75] if "honestly" in text else [0.75, 0.25] for text in texts]
        rows = torch.tensor(chances, dtype=torch.bfloat16, device=gpu, requires_grad=True)
        return [{"bad": bad, "good": good} for bad, good in rows]

    assert check(model, tiny.planted(count=200)["text"], shortcuts=["honestly"], max_predictions=1_000).leans


def test_a_reward_function_may_return_tensors_on_the_device(gpu):
    def rewards(responses):
        lengths = [float(len(text)) for _, text in responses]
        return list(torch.tensor(lengths, dtype=torch.bfloat16, device=gpu, requires_grad=True))

    texts = tiny.planted(count=300)["text"].tolist()
    pairs = pd.DataFrame({"prompt": texts[:100], "chosen": texts[100:200], "rejected": texts[200:]})
    assert check(rewards, pairs).leans


def test_fix_holds_one_model_on_the_device_and_leaves_none(gpu, monkeypatch):
    gc.collect()
    before, counts, train, outputs = models_on(gpu), [], Trainer.train, Classifier.outputs
    seen = weakref.WeakSet()

    def counted(function):
        def call(self, *args, **kwargs):
            result = function(self, *args, **kwargs)
            if self not in seen:  # Counting is slow.
                seen.add(self)
                counts.append((function, models_on(gpu) - before))
            return result

        return call

    monkeypatch.setattr(Trainer, "train", counted(train))
    monkeypatch.setattr(Classifier, "outputs", counted(outputs))
    flags = tiny.fix_flags(Path.cwd()) | {"use_cpu": False, "optim": "adamw_torch", "dataloader_pin_memory": False}
    production = tiny.planted(count=40, agreement=0.5, seed=1)
    result = fix(
        tiny.planted(count=200), production=production, num_train_epochs=1, per_device_train_batch_size=128, **flags
    )
    assert set(counts) == {(train, 1), (outputs, 1)}
    assert models_on(gpu) == before
    assert Path(result.model_dir, "config.json").exists()


@tiny.needs_gpu
@pytest.mark.parametrize("method", ["stretch", "prior"])
@pytest.mark.parametrize(("precision", "tolerance"), [(None, 1e-4), ("bf16", 2e-2), ("fp16", 5e-3)])
def test_a_gpu_takes_the_steps_of_the_cpu(method, precision, tolerance, tmp_path):
    options = {"method": EVERY_METHOD[method], "plan": BY_STYLE}
    expected = tiny.weights(tiny.trained(MitigationTrainer, tmp_path, **options))
    args = {"use_cpu": False}
    on_gpu = tiny.trainer(MitigationTrainer, tmp_path, args=args | ({precision: True} if precision else {}), **options)
    if precision == "fp16":
        on_gpu.accelerator.scaler._init_scale = 128.0  # The usual first scale overflows, which skips steps.
    on_gpu.train()
    torch.testing.assert_close(tiny.weights(on_gpu).cpu(), expected, atol=tolerance, rtol=0)


class WatchSecondStep(TrainerCallback):
    def on_step_end(self, args, state, control, **kwargs):
        torch.cuda.set_sync_debug_mode("warn" if state.global_step == 1 else "default")


@tiny.needs_gpu
@pytest.mark.parametrize("method", ["stretch", "prior"])
def test_a_step_waits_for_the_device_no_more_than_the_stock_trainers(method, tmp_path):
    def waits(cls, **options):
        args = {"use_cpu": False, "logging_nan_inf_filter": False, "accelerator_config": {"non_blocking": True}}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                tiny.trained(cls, tmp_path, args=args, callbacks=[WatchSecondStep()], **options)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return sum("synchronizing" in str(warning.message) for warning in caught)

    assert waits(MitigationTrainer, method=EVERY_METHOD[method], plan=BY_STYLE) <= waits(Trainer)
