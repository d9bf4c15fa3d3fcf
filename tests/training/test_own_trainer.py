"""A user's own Trainer, loss and method, against the same step written out by hand."""

from dataclasses import dataclass
from unittest import mock

import numpy as np
import optuna
import pytest
import tiny
import torch
from every_method import BY_STYLE
from methods.test_losses import AGREES, BATCH, DATA, IS_NEW, LABELS, prior_offsets
from torch.nn.functional import cross_entropy
from transformers import BertForSequenceClassification, EarlyStoppingCallback, Trainer

from msft_trainer import (
    JttConfig,
    Method,
    MitigationMixin,
    MitigationTrainer,
    StretchConfig,
    StretchTrainer,
    register_method,
)
from msft_trainer.errors import UsageError
from msft_trainer.methods import METHODS, build_methods
from msft_trainer.runs.chosen_methods import ChosenMethods
from msft_trainer.training import compat

CLASS_WEIGHTS = torch.tensor([1.0, 5.0])
ONE_STEP = {"per_device_train_batch_size": 32}


def weighted(logits, labels, reduction="mean"):
    return cross_entropy(logits, labels, weight=CLASS_WEIGHTS, reduction=reduction)


class Mine(Trainer):
    def __init__(self, *, reduction="mean", **kwargs):
        super().__init__(**kwargs)
        self.reduction, self.trained = reduction, []

    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        labels = inputs.pop("labels")
        outputs = model(**inputs)
        self.trained.append(model)
        loss = weighted(outputs.logits, labels, self.reduction)
        return (loss, outputs) if return_outputs else loss


class Mixed(MitigationMixin, Mine): ...


class BehindTheTrainer(MitigationTrainer, Mine): ...


class InFront(Mine, MitigationTrainer): ...


class WeightedBert(BertForSequenceClassification):
    def forward(self, input_ids, attention_mask, labels):
        logits = super().forward(input_ids, attention_mask).logits
        return {"loss": weighted(logits, labels), "logits": logits}


def build(cls, folder, method, net=None, args=ONE_STEP, **options):
    return cls(
        model=net or tiny.model(),
        args=tiny.arguments(folder, **args),
        train_dataset=DATA,
        processing_class=tiny.tokenizer(),
        method=method,
        plan=BY_STYLE,
        **options,
    )


def by_hand(loss_of):
    net = tiny.model()
    return tiny.sgd_step(net, loss_of(net(**BATCH).logits))


@pytest.mark.parametrize("place", [Mixed, BehindTheTrainer, InFront, "function", "model"])
def test_the_users_loss_and_prior_both_act(place, tmp_path):
    options = {}
    if place == "function":
        options["compute_loss_func"] = lambda outputs, labels, num_items_in_batch: weighted(outputs.logits, labels)
    elif place == "model":
        options["net"] = WeightedBert(tiny.model().config)
        options["net"].load_state_dict(tiny.model().state_dict())
    ours = build(MitigationTrainer if options else place, tmp_path, "prior", **options)
    ours.train()
    tiny.assert_same_weights(ours, by_hand(lambda logits: weighted(logits + prior_offsets(1), LABELS)))


@pytest.mark.parametrize("args", [ONE_STEP, {"per_device_train_batch_size": 12, "gradient_accumulation_steps": 3}])
def test_row_weights_act_through_a_loss_that_comes_row_by_row(args, tmp_path):
    ours = build(Mixed, tmp_path, "reweight", args=args, reduction="none")
    ours.train()
    weights = torch.where(AGREES, 0.5 / 0.75, 0.5 / 0.25)
    tiny.assert_same_weights(ours, by_hand(lambda logits: (weights * weighted(logits, LABELS, "none")).mean()))


@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("cls", [Mixed, InFront])
@pytest.mark.parametrize("method", ["reweight", "dro"])
def test_row_weights_under_a_reduced_loss_raise_before_the_weights_move(method, cls, bf16, tmp_path):
    ours = build(cls, tmp_path, method, args={"bf16": bf16})
    with pytest.raises(UsageError, match="one loss per row"):
        ours.train()
    assert tiny.distance(ours.model, tiny.model()) == 0


def test_the_guard_reads_the_gradient_and_not_the_call(tmp_path):
    class Detached(MitigationTrainer):
        def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
            outputs = model(**inputs, output_hidden_states=True)
            return outputs.loss.detach() + outputs.hidden_states[-1].square().mean()

    with pytest.raises(UsageError, match="prior did not act"):
        build(Detached, tmp_path, "prior").train()


def test_the_mixin_behind_the_trainer_is_refused():
    with pytest.raises(UsageError, match="Put MitigationMixin first"):
        type("Wrong", (Mine, MitigationMixin), {})


def test_jtts_first_stage_takes_the_users_loss(tmp_path):
    ours = build(Mixed, tmp_path, JttConfig(first_epochs=1))
    ours.train()
    (first,) = {model for model in ours.trained if model is not ours.model}
    tiny.assert_same_weights(first, by_hand(lambda logits: weighted(logits, LABELS)))


def test_group_metrics_are_those_of_the_cells(tmp_path):
    data = tiny.dataset(96, seed=1)
    ours = build(MitigationTrainer, tmp_path, "prior", eval_dataset=data, group_metrics=True)
    ours.train()
    labels, styles = np.array(data["label"][:]), np.array(data["style"][:])
    right = ours.predict(data).predictions.argmax(1) == labels
    cells = [right[(labels == label) & (styles == style)].mean() for label in (0, 1) for style in ("old", "new")]
    metrics = ours.evaluate()
    assert metrics["eval_worst_group_accuracy"] == pytest.approx(min(cells))
    assert metrics["eval_group_balanced_accuracy"] == pytest.approx(np.mean(cells))


def test_the_worst_group_can_stop_training_and_pick_the_checkpoint(tmp_path):
    args = {"eval_strategy": "epoch", "save_strategy": "epoch", "num_train_epochs": 9, "learning_rate": 1e-9}
    args |= {"metric_for_best_model": "worst_group_accuracy", "load_best_model_at_end": True}
    options = {"eval_dataset": tiny.dataset(96), "callbacks": [EarlyStoppingCallback(2)]}
    ours = build(MitigationTrainer, tmp_path, "prior", args=args, **options)
    ours.train()
    assert (ours.state.epoch, ours.state.best_model_checkpoint) == (3, str(tmp_path / "checkpoint-4"))


def test_a_search_varies_a_methods_settings(tmp_path):
    ours = MitigationTrainer(
        args=tiny.arguments(tmp_path, **ONE_STEP),
        model_init=lambda: tiny.model(),
        train_dataset=DATA,
        eval_dataset=tiny.dataset(96),
        processing_class=tiny.tokenizer(),
        method="prior",
        plan=BY_STYLE,
        group_metrics=True,
    )
    weights = []

    def objective(metrics):
        weights.append(tiny.weights(ours.model).clone())
        return metrics["eval_group_balanced_accuracy"]

    def space(trial):
        return {"prior.tau": trial.suggest_float("prior.tau", 2 + trial.number, 2 + trial.number)}

    optuna.logging.disable_default_handler()
    ours.hyperparameter_search(space, objective, n_trials=2, direction="maximize", backend="optuna")
    for tau, found in zip((2, 3), weights, strict=True):
        expected = by_hand(lambda logits, tau=tau: cross_entropy(logits + prior_offsets(tau), LABELS))
        torch.testing.assert_close(found, tiny.weights(expected), atol=2e-6, rtol=0)


@dataclass
class RampConfig:
    slope: float = 1.0


class Ramp(Method):
    """Weighs the new style more with each step."""

    name, config_class = "ramp", RampConfig

    def prepare(self, context):
        self.state.setdefault("steps", torch.tensor(1))

    def edit_losses(self, losses, rows):
        return losses * (1 + self.config.slope * self.state["steps"] * IS_NEW[rows])

    def end_step(self):
        self.state["steps"] += 1


@pytest.fixture
def ramp():
    yield register_method(Ramp)
    del METHODS["ramp"]


@pytest.mark.usefixtures("ramp")
@pytest.mark.parametrize("cls", [MitigationTrainer, StretchTrainer])
def test_a_method_from_elsewhere_takes_its_step_and_resumes(cls, tmp_path):
    options = {"stretch": StretchConfig(alpha=1)} if cls is StretchTrainer else {}
    ours = build(cls, tmp_path, RampConfig(slope=2), **options)
    ours.train()
    tiny.assert_same_weights(
        ours, by_hand(lambda z: ((1 + 2 * IS_NEW) * cross_entropy(z, LABELS, reduction="none")).mean())
    )

    args = {"num_train_epochs": 2, "save_strategy": "steps", "save_steps": 3}
    unbroken, resumed = (build(cls, tmp_path, "ramp", args=args, **options) for _ in range(2))
    unbroken.train()
    resumed.train(tmp_path / "checkpoint-3")
    assert tiny.distance(unbroken, resumed) == 0


@pytest.mark.parametrize("parent", [Method, METHODS["prior"]])
def test_a_method_that_inherits_its_config_is_still_itself_in_a_recipe(parent):
    with mock.patch.dict(METHODS):
        child = register_method(type("Child", (parent,), {"name": "child"}))
        assert list(map(type, build_methods(ChosenMethods(["child"]).configs()))) == [child]


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(UsageError, match="taken by Prior"):
        register_method(type("Other", (Method,), {"name": "prior"}))


def test_a_private_attribute_that_transformers_drops_is_named(tmp_path, monkeypatch):
    monkeypatch.delattr(Trainer, "_save_checkpoint")
    with (
        pytest.raises(RuntimeError, match="has no _save_checkpoint"),
        compat.around_checkpoints(tiny.trainer(Trainer, tmp_path), None),
    ):
        pass
