import copy
import logging

import numpy as np
import pytest
import tiny
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForSequenceClassification, Trainer, TrainerCallback

from msft_trainer import MitigationTrainer, PlanConfig, StretchCallback, StretchConfig, StretchTrainer

BY_STYLE = PlanConfig(groups="style")
DOUBLE = StretchConfig(alpha=2.0)
DROPOUT = {"hidden_dropout_prob": 0.2, "attention_probs_dropout_prob": 0.2}
ONE_STEP = {"per_device_train_batch_size": 32}


def stretched(folder, *positional, **options):
    return tiny.trained(StretchTrainer, folder, *positional, **{"stretch": DOUBLE, "plan": BY_STYLE, **options})


def hooks(net):
    return sum(len(module._forward_hooks) + len(module._forward_pre_hooks) for module in net.modules())


def equation_3(embeddings, plan, alpha):
    centroid = torch.as_tensor(plan.centroid)
    return torch.where(
        torch.as_tensor(plan.excess)[:, None, None], centroid + alpha * (embeddings - centroid), embeddings
    )


@pytest.mark.parametrize("args", [{}, {"gradient_accumulation_steps": 3}, {"bf16": True}], ids=str)
def test_alpha_1_is_the_stock_trainer_bit_for_bit(args, tmp_path):
    args = {**args, "optim": "adamw_torch", "learning_rate": 1e-2, "num_train_epochs": 2}
    stock = tiny.trained(Trainer, tmp_path, tiny.model(**DROPOUT), args=args)
    ours = stretched(tmp_path, tiny.model(**DROPOUT), args=args, stretch=StretchConfig(alpha=1), plan=None)
    plain = tiny.trained(MitigationTrainer, tmp_path, tiny.model(**DROPOUT), args=args, method="none")
    assert ours.plan.excess.any()
    assert tiny.distance(ours, stock) == tiny.distance(plain, stock) == 0
    assert tiny.distance(stretched(tmp_path, tiny.model(**DROPOUT), args=args), stock) > 1e-3


def test_planning_leaves_the_random_state_alone_even_when_the_collator_draws(tmp_path):
    def noisy(items):
        batch = tiny.tokenizer().pad(items, return_tensors="pt")
        batch["input_ids"][:, 1] = torch.randint(4, 8, ()) + np.random.randint(4)
        return {"labels": batch.pop("label"), **batch}

    stock = tiny.trained(Trainer, tmp_path, data_collator=noisy)
    ours = stretched(tmp_path, data_collator=noisy, stretch=StretchConfig(alpha=1), plan=PlanConfig(embedder="encoder"))
    assert tiny.distance(ours, stock) == 0


def test_one_step_is_equation_3_through_inputs_embeds_and_the_centroid_is_equation_2(tmp_path):
    data, net = tiny.dataset(), tiny.model()
    ours = stretched(tmp_path, args=ONE_STEP, plan=PlanConfig(num_clusters=3))
    batch, labels = tiny.whole_batch(data)
    embeddings, mask = net.get_input_embeddings()(batch["input_ids"]), batch["attention_mask"]

    means = (embeddings * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
    centroid = torch.stack([means[ours.plan.clusters == cluster].mean(0) for cluster in range(3)]).mean(0)
    np.testing.assert_allclose(ours.plan.centroid, centroid.detach(), atol=1e-6)
    loss = net(inputs_embeds=equation_3(embeddings, ours.plan, 2), attention_mask=mask, labels=labels).loss
    tiny.assert_same_weights(ours, tiny.sgd_step(net, loss))


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_every_architecture_and_padding_side_takes_the_step_of_equation_3(architecture, side, tmp_path):
    tok, net = tiny.tokenizer(side), tiny.model(architecture)
    ours = stretched(tmp_path, tiny.model(architecture), args=ONE_STEP, processing_class=tok)

    batch, labels = tiny.whole_batch(tiny.dataset(), tok)
    module = net.model.encoder.embed_tokens if architecture == "bart" else net.get_input_embeddings()
    embeddings, mask = module(batch["input_ids"]), batch["attention_mask"]
    means = (embeddings * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
    np.testing.assert_allclose(ours.plan.centroid, means.mean(0).detach(), atol=1e-6)  # Both groups have 16 rows.
    module.forward = lambda _ids: equation_3(embeddings, ours.plan, 2)
    tiny.assert_same_weights(ours, tiny.sgd_step(net, net(**batch, labels=labels).loss), 1e-5)


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_pairs_are_stretched_once_though_gpt2_embeds_their_token_types_too(architecture, tmp_path):
    tok, net = tiny.tokenizer(token_types=True), tiny.model(architecture)
    data = tiny.dataset().map(lambda row: tok(row["text"], "sweet beer"))
    ours = stretched(tmp_path, tiny.model(architecture), data, args=ONE_STEP, processing_class=tok)

    batch, labels = tiny.whole_batch(data, tok)
    module = net.get_input_embeddings()
    plain = module.forward
    module.forward = lambda ids: equation_3(plain(ids), ours.plan, 2) if ids.max() > 1 else plain(ids)
    tiny.assert_same_weights(ours, tiny.sgd_step(net, net(**batch, labels=labels).loss), 1e-5)


def test_the_output_layer_is_stretched_about_its_own_centroid(tmp_path):
    ours = stretched(tmp_path, args=ONE_STEP, stretch=StretchConfig(alpha=2, layer="output"))
    net, (batch, labels) = tiny.model(), tiny.whole_batch(tiny.dataset())
    outputs, mask = net.bert.embeddings(batch["input_ids"]), batch["attention_mask"]
    plan = copy.copy(ours.plan)
    plan.centroid = ((outputs * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).mean(0).detach()
    net.bert.embeddings.forward = lambda **_: equation_3(outputs, plan, 2)
    tiny.assert_same_weights(ours, tiny.sgd_step(net, net(**batch, labels=labels).loss))


def test_the_callback_equals_the_trainer_and_logs_alike(tmp_path):
    args = {"num_train_epochs": 2, "logging_steps": 4}
    ours = stretched(tmp_path, tiny.model(**DROPOUT), args=args, plan=None)
    callback = StretchCallback(DOUBLE)
    stock = tiny.trained(Trainer, tmp_path, tiny.model(**DROPOUT), args=args, callbacks=[callback])
    assert tiny.distance(ours, stock) == 0
    assert callback.plan.excess.tolist() == ours.plan.excess.tolist()
    assert stock.state.log_history[:-1] == ours.state.log_history[:-1]
    assert sum("loss" in entry for entry in stock.state.log_history) == 2


def test_accuracy_on_excess_and_other_rows_reaches_every_logger_each_epoch(tmp_path):
    class Logger(TrainerCallback):
        def on_log(self, args, state, control, logs, **kwargs):
            logged.extend([logs] * ("excess_accuracy" in logs))

    logged = []
    ours = stretched(tmp_path, args={"learning_rate": 0.0, "num_train_epochs": 2}, callbacks=[Logger()])
    net, (batch, labels) = tiny.model(), tiny.whole_batch(tiny.dataset())
    embeddings = equation_3(net.get_input_embeddings()(batch.pop("input_ids")), ours.plan, 2)
    right = (net(inputs_embeds=embeddings, **batch).logits.argmax(1) == labels).numpy()
    expected = {
        "excess_accuracy": right[ours.plan.excess].mean(),
        "non_excess_accuracy": right[~ours.plan.excess].mean(),
    }
    assert logged == [{**expected, "epoch": 1}, {**expected, "epoch": 2}]


@pytest.mark.parametrize(
    "args",
    [
        {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 2},
        {tiny.CHECKPOINTING: True},
        {tiny.CHECKPOINTING: True, f"{tiny.CHECKPOINTING}_kwargs": {"use_reentrant": True}},
        {"dataloader_num_workers": 2},
        {"auto_find_batch_size": True},
    ],
    ids=str,
)
def test_trainer_features_leave_the_result_unchanged(args, tmp_path):
    net = tiny.model()
    net.accepts_loss_kwargs = False
    tiny.assert_same_weights(stretched(tmp_path, net, args=args), stretched(tmp_path))


def test_the_stock_loss_scaling_is_kept_and_warned_of(tmp_path, caplog):
    """Fails once transformers mends its issue 47688, and then the warning should go."""
    accumulated = {"per_device_train_batch_size": 16, "gradient_accumulation_steps": 2}
    with caplog.at_level(logging.WARNING):
        ours = stretched(tmp_path, tiny.model("llama"), args=accumulated)
    assert "by 2 (accumulation steps x devices)" in caplog.text
    tiny.assert_same_weights(ours, stretched(tmp_path, tiny.model("llama"), args={**ONE_STEP, "learning_rate": 0.2}))


def test_a_graph_compiled_earlier_does_not_skip_the_stretch_and_steps_do_not_recompile(tmp_path):
    class CountFrames(TrainerCallback):
        def on_step_end(self, *args, **kwargs):
            frames.append(torch._dynamo.utils.counters["frames"]["total"])

    frames, tok = [], tiny.tokenizer()
    data = tiny.dataset().map(lambda row: tok(row["text"], padding="max_length", max_length=24))
    args = {"torch_compile": True, "torch_compile_backend": "eager"}
    tiny.trained(Trainer, tmp_path, None, data, args={**args, "max_steps": 1})
    compiled = stretched(tmp_path, None, data, args=args, callbacks=[CountFrames()])
    assert frames[1] == frames[-1] > 0
    tiny.assert_same_weights(compiled, stretched(tmp_path, None, data))


@pytest.mark.parametrize("peft_config", [None, LoraConfig(r=2)], ids=["full", "lora"])
def test_model_init_is_planned_and_stretched_on_every_train(peft_config, tmp_path):
    options = {"train_dataset": tiny.dataset(), "processing_class": tiny.tokenizer(), "peft_config": peft_config}
    ours = StretchTrainer(None, tiny.arguments(tmp_path), model_init=lambda: tiny.model(), stretch=DOUBLE, **options)
    ours.train()
    first = ours.model
    ours.train()
    assert ours.model is not first
    assert isinstance(first, PeftModel) == bool(peft_config)
    assert tiny.distance(ours, first) == 0
    plain = MitigationTrainer(None, tiny.arguments(tmp_path), model_init=lambda: tiny.model(), method="none", **options)
    plain.train()
    assert tiny.distance(ours, plain) > 1e-3


def test_evaluation_is_never_stretched(tmp_path):
    args = {"learning_rate": 0.0, "eval_strategy": "steps", "eval_steps": 1}
    options = {"args": args, "eval_dataset": tiny.dataset()}
    ours, stock = stretched(tmp_path, **options), tiny.trained(Trainer, tmp_path, **options)
    losses = [[entry["eval_loss"] for entry in t.state.log_history if "eval_loss" in entry] for t in (ours, stock)]
    assert losses[0] == losses[1] != []
    np.testing.assert_array_equal(ours.predict(tiny.dataset()).predictions, stock.predict(tiny.dataset()).predictions)
    assert "msft_rows" not in next(iter(ours.get_train_dataloader()))


@pytest.mark.parametrize("with_callback", [False, True])
@pytest.mark.parametrize("where", ["between steps", "in the forward pass"])
def test_no_hook_outlives_an_interrupt(with_callback, where, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    callbacks = [StretchCallback(DOUBLE)] * with_callback + [tiny.InterruptAt(1)]
    built = tiny.trainer(Trainer if with_callback else StretchTrainer, tmp_path, callbacks=callbacks)
    if where == "in the forward pass":
        built.model.classifier.forward = interrupt
    with pytest.raises(KeyboardInterrupt):
        built.train()
    assert hooks(built.model) == 0


def test_a_callback_removed_after_an_interrupt_leaves_plain_training(tmp_path):
    built = tiny.trainer(Trainer, tmp_path, callbacks=[StretchCallback(DOUBLE), tiny.InterruptAt(0)])
    with pytest.raises(KeyboardInterrupt):
        built.train()
    built.remove_callback(StretchCallback)
    built.remove_callback(tiny.InterruptAt)
    built.train()
    assert tiny.distance(built, tiny.trained(Trainer, tmp_path)) == 0
    assert "training_step" not in vars(built)


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_a_lora_model_reloads_in_stock_peft_with_its_whole_head(architecture, tmp_path):
    backbone = tiny.save_pretrained(tmp_path / "base", architecture)
    config = LoraConfig(r=2, target_modules="all-linear", fan_in_fan_out=architecture == "gpt2")
    if architecture == "bart":
        config = LoraConfig(r=2)
    ours = stretched(tmp_path, AutoModelForSequenceClassification.from_pretrained(backbone), peft_config=config)
    ours.save_model(tmp_path / "out")
    batch, _ = tiny.whole_batch(tiny.dataset())
    torch.manual_seed(5)
    loaded = PeftModel.from_pretrained(AutoModelForSequenceClassification.from_pretrained(backbone), tmp_path / "out")
    torch.testing.assert_close(loaded.eval()(**batch).logits, ours.model.eval()(**batch).logits)
    assert config.modules_to_save is None


def test_a_ready_peft_model_equals_peft_config(tmp_path):
    config, args = LoraConfig(r=2, task_type="SEQ_CLS"), {tiny.CHECKPOINTING: True}
    net = tiny.model("llama")
    torch.manual_seed(42)
    ready = stretched(tmp_path, get_peft_model(net, copy.deepcopy(config)), args=args)
    tiny.assert_same_weights(ready, stretched(tmp_path, tiny.model("llama"), peft_config=config))
    plain = tiny.trained(MitigationTrainer, tmp_path, tiny.model("llama"), peft_config=config, method="none")
    assert tiny.distance(ready, plain) > 1e-4


def test_a_subclass_with_its_own_loss_is_still_stretched(tmp_path):
    class Own(StretchTrainer):
        def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
            logits = model(inputs["input_ids"], attention_mask=inputs["attention_mask"]).logits
            return torch.nn.functional.cross_entropy(logits, inputs["labels"])

    tiny.assert_same_weights(tiny.trained(Own, tmp_path, stretch=DOUBLE, plan=BY_STYLE), stretched(tmp_path))


def test_the_plan_places_rows_as_it_did_before_training_changed_the_embeddings(tmp_path):
    ours = stretched(tmp_path, args={"learning_rate": 2.0}, plan=PlanConfig(num_clusters=6))
    assert ours.plan.assign(tiny.dataset()).tolist() == ours.plan.clusters.tolist()


@pytest.mark.parametrize(
    ("method", "embedder"),
    [("stretch", "raw"), ("drop", "raw"), ("none", "word_embeddings"), (["stretch", "prior"], "word_embeddings")],
)
def test_the_default_clusters_are_those_that_serve_the_methods(method, embedder, tmp_path):
    trained = tiny.trained(MitigationTrainer, tmp_path, method=method, plan=PlanConfig(num_clusters=2))
    assert trained.plan._grouping.embedder.name == embedder


def test_a_checkpoint_resumes_with_the_clusters_that_it_began_with(tmp_path):
    args = {"save_strategy": "steps", "save_steps": 2}
    whole = stretched(tmp_path, args=args, plan=PlanConfig(embedder="word_embeddings"))
    resumed = tiny.trainer(StretchTrainer, tmp_path, args=args, stretch=DOUBLE)
    resumed.train(str(tmp_path / "checkpoint-2"))
    assert resumed.plan._grouping.embedder.name == "word_embeddings"
    tiny.assert_same_weights(resumed, whole)
