"""Each method's steps, against the same steps written out by hand."""

import copy
import math

import numpy as np
import pytest
import tiny
import torch
from every_method import BY_STYLE, EVERY_METHOD
from peft import LoraConfig
from torch.nn.functional import cosine_similarity, cross_entropy
from transformers import Trainer

from msft_trainer import JttConfig, MitigationTrainer, PlanConfig, PriorConfig
from msft_trainer.errors import UsageError
from msft_trainer.methods.dro import Dro
from msft_trainer.methods.prior import core_shifts

DATA = tiny.dataset()
BATCH, LABELS = tiny.whole_batch(DATA)
IS_NEW = torch.tensor([style == "new" for style in DATA["style"]])
AGREES = LABELS.bool() == IS_NEW  # 12 rows in each agreeing cell, and 4 in each other one.


def whole_batch_steps(folder, method, steps=1, args=None, plan=BY_STYLE, **options):
    args = {"per_device_train_batch_size": 128, "max_steps": steps, **(args or {})}
    return tiny.trained(MitigationTrainer, folder, args=args, method=method, plan=plan, **options)


def prior_offsets(tau):
    likely, unlikely = math.log(12.5 / 17 / 0.5), math.log(4.5 / 17 / 0.5)
    return tau * torch.where(IS_NEW[:, None], torch.tensor([unlikely, likely]), torch.tensor([likely, unlikely]))


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
def test_prior(smoothing, tmp_path):
    ours, net = (
        whole_batch_steps(tmp_path, PriorConfig(tau=0.7), args={"label_smoothing_factor": smoothing}),
        tiny.model(),
    )
    loss = cross_entropy(net(**BATCH).logits + prior_offsets(0.7), LABELS, label_smoothing=smoothing)
    assert ours.state.log_history[-1]["train_loss"] == pytest.approx(loss.item(), rel=1e-5)
    tiny.assert_same_weights(ours, tiny.sgd_step(net, loss))
    plain_loss = cross_entropy(net(**BATCH).logits, LABELS, label_smoothing=smoothing).item()
    assert ours.evaluate(DATA)["eval_loss"] == pytest.approx(plain_loss, rel=1e-4)


def test_prior_feeds_a_users_loss_function(tmp_path):
    def weighted(outputs, labels, num_items_in_batch):
        return cross_entropy(outputs.logits, labels, torch.tensor([1.0, 3.0]), reduction="sum") / num_items_in_batch

    net = tiny.model()
    loss = cross_entropy(net(**BATCH).logits + prior_offsets(1), LABELS, torch.tensor([1.0, 3.0]), reduction="sum") / 32
    tiny.assert_same_weights(whole_batch_steps(tmp_path, "prior", compute_loss_func=weighted), tiny.sgd_step(net, loss))
    with pytest.raises(UsageError, match=r"reweight.*reduced"):
        whole_batch_steps(tmp_path, "reweight", compute_loss_func=weighted)


def test_prior_counts_core_rows_only(tmp_path):
    plan = whole_batch_steps(tmp_path, "none").plan
    plan._margins = AGREES.numpy().astype(np.float32)
    np.testing.assert_allclose(np.exp(core_shifts(plan, 0.5)), np.array([[0.5, 12.5], [12.5, 0.5]]) / 13 / 0.5)
    np.testing.assert_allclose(np.exp(core_shifts(plan, 1.0)), np.array([[4.5, 12.5], [12.5, 4.5]]) / 17 / 0.5)


def test_prior_says_when_the_groups_tell_nothing(tmp_path, caplog):
    whole_batch_steps(tmp_path, "prior")
    assert "msft audit" not in caplog.text
    whole_batch_steps(tmp_path, "prior", plan=PlanConfig(groups=[row // 2 % 2 for row in range(32)]))
    assert "msft audit" in caplog.text


def test_reweight(tmp_path):
    net = tiny.model()
    weights = torch.where(AGREES, 0.5 / 0.75, 0.5 / 0.25)
    loss = (weights * cross_entropy(net(**BATCH).logits, LABELS, reduction="none")).mean()
    tiny.assert_same_weights(whole_batch_steps(tmp_path, "reweight"), tiny.sgd_step(net, loss))


def test_drop(tmp_path):
    ours, net = whole_batch_steps(tmp_path, "drop"), tiny.model()
    kept = ~ours.plan.excess
    assert kept.sum() == 16
    tiny.assert_same_weights(ours, tiny.sgd_step(net, cross_entropy(net(**BATCH).logits[kept], LABELS[kept])))


def test_dro(tmp_path, monkeypatch):
    drawn, select = {}, Dro.select_rows
    monkeypatch.setattr(Dro, "select_rows", lambda self, epoch: drawn.setdefault(epoch, select(self, epoch)))
    ours = whole_batch_steps(tmp_path, EVERY_METHOD["dro"], steps=6)

    net, q, cells = tiny.model(), torch.full((4,), 0.25), 2 * IS_NEW + LABELS
    for rows in drawn.values():
        losses = cross_entropy(net(**BATCH).logits, LABELS, reduction="none")[rows]
        cell_losses = torch.stack([losses[cells[rows] == cell].mean() for cell in range(4)])
        tiny.sgd_step(net, q @ cell_losses)
        q = q * cell_losses.detach().exp()
        q /= q.sum()
    tiny.assert_same_weights(ours, net, 1e-5)
    assert len({rows.tobytes() for rows in drawn.values()}) == 6
    assert AGREES[np.concatenate(list(drawn.values()))].float().mean() == pytest.approx(0.5, abs=0.1)


def test_nfl_co(tmp_path):
    net, frozen, mask = tiny.model(), tiny.model(), BATCH["attention_mask"]
    for _ in range(3):
        gaps = 1 - cosine_similarity(net.bert(**BATCH)[0], frozen.bert(**BATCH)[0].detach(), dim=-1)
        tiny.sgd_step(net, net(**BATCH, labels=LABELS).loss + 10 * ((gaps * mask).sum(1) / mask.sum(1)).mean())
    tiny.assert_same_weights(whole_batch_steps(tmp_path, EVERY_METHOD["nfl_co"], steps=3), net, 1e-5)


def test_nfl_cp(tmp_path):
    net, start = tiny.model(), tiny.weights(tiny.model().bert)
    for _ in range(3):
        moved = torch.cat([weight.flatten() for weight in net.bert.parameters()]) - start
        tiny.sgd_step(net, net(**BATCH, labels=LABELS).loss + 2 * moved.square().sum())
    tiny.assert_same_weights(whole_batch_steps(tmp_path, EVERY_METHOD["nfl_cp"], steps=3), net)


def test_nfl_cp_penalises_the_update_under_lora(tmp_path):
    config = LoraConfig(r=2, lora_alpha=8, target_modules=["value"])
    net = copy.deepcopy(tiny.trainer(MitigationTrainer, tmp_path, method="none", peft_config=config).model)
    layer = net.bert.encoder.layer[0].attention.self.value
    for _ in range(3):
        update = 8 / 2 * layer.lora_B["default"].weight @ layer.lora_A["default"].weight
        tiny.sgd_step(net, net(**BATCH, labels=LABELS).loss + 2 * update.square().sum())
    tiny.assert_same_weights(whole_batch_steps(tmp_path, EVERY_METHOD["nfl_cp"], steps=3, peft_config=config), net)


def test_jtt_trains_afresh_with_the_first_models_errors_repeated(tmp_path):
    first = tiny.trained(Trainer, tmp_path, args={"per_device_train_batch_size": 128, "num_train_epochs": 2})
    errors = first.model(**BATCH).logits.argmax(1) != LABELS
    assert 0 < errors.sum() < 32
    net, weights = tiny.model(), torch.where(errors, 3.0, 1.0)
    loss = weights @ cross_entropy(net(**BATCH).logits, LABELS, reduction="none") / weights.sum()
    tiny.assert_same_weights(whole_batch_steps(tmp_path, JttConfig(repeats=3)), tiny.sgd_step(net, loss))


def test_priors_balance_trains_as_if_the_labels_were_more_even(tmp_path):
    rows = [row for row in range(32) if LABELS[row] == 1 or row % 8 < 2]
    data, net = DATA.select(rows), tiny.model()
    batch, labels = tiny.whole_batch(data)
    assert labels.bincount().tolist() == [4, 16]
    ours = whole_batch_steps(tmp_path, PriorConfig(tau=0, balance=0.5), data=data)
    loss = cross_entropy(net(**batch).logits + torch.tensor([math.log(1 / 2), 0]), labels)
    tiny.assert_same_weights(ours, tiny.sgd_step(net, loss))


def test_prior_does_not_belittle_a_named_word_that_explains_little(tmp_path, caplog):
    data = tiny.dataset(disagreeing_every=2)
    trainer = whole_batch_steps(tmp_path, "prior", plan=PlanConfig(shortcuts=["honestly"]), data=data)
    assert trainer.plan.label_information < 0.03
    assert "msft audit" not in caplog.text


@pytest.mark.parametrize("method", ["reweight", "dro"])
def test_a_confident_model_with_bf16_weights_trains(method, tmp_path):
    net = tiny.model()
    data = tiny.dataset(disagreeing_every=4)
    sure = tiny.trained(
        MitigationTrainer,
        tmp_path,
        net,
        data,
        {"optim": "adamw_torch", "learning_rate": 0.01, "num_train_epochs": 25},
        method="none",
    )
    net = sure.model.to(torch.bfloat16)
    before = tiny.weights(net).clone()
    ours = tiny.trained(MitigationTrainer, tmp_path, net, data, {"learning_rate": 1.0}, method=method, plan=BY_STYLE)
    assert ours.state.log_history[-1]["train_loss"] < 0.05
    assert not torch.equal(tiny.weights(net), before)
