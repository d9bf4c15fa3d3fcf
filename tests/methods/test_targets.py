"""Multi-label, single-logit and regression targets, against values and steps worked out by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from datasets import Dataset
from every_method import EVERY_METHOD
from methods.test_losses import AGREES, BATCH, DATA, IS_NEW, LABELS, whole_batch_steps
from torch.nn.functional import binary_cross_entropy_with_logits as logistic
from torch.nn.functional import mse_loss

from msft_trainer.errors import UsageError
from msft_trainer.targets import Binary, MultiLabel, Regression

MULTI = {"problem_type": "multi_label_classification"}
# The second label of the multi-label rows is as common in each style and beside each first label.
KINDS = {
    "multi-label": ({"num_labels": 2, **MULTI}, torch.stack([LABELS, torch.arange(32) // 8 % 2], 1).float(), logistic),
    "binary": ({"num_labels": 1, **MULTI}, LABELS[:, None].float(), logistic),
    "regression": ({"num_labels": 1}, 1 + 2.0 * LABELS[:, None], mse_loss),
}
SIDE = 2.0 * IS_NEW[:, None] - 1


def trained(folder, kind, method, steps=1):
    options, labels, _ = KINDS[kind]
    values = labels[:, 0] if kind == "regression" else labels
    data = Dataset.from_list([{**row, "label": value} for row, value in zip(DATA, values.tolist(), strict=True)])
    method = replace(method, dataset=data.select(range(4))) if hasattr(method, "dataset") else method
    return whole_batch_steps(folder, method, steps, net=tiny.model(**options), data=data)


@pytest.mark.parametrize("kind", KINDS)
def test_prior(kind, tmp_path):
    options, labels, loss = KINDS[kind]
    net = tiny.model(**options)
    logits = net(**BATCH).logits
    if kind == "regression":
        shift = 8 / 17  # Each style's mean is 0.5 off, and one more row has the overall mean.
        explained = 1 - (0.75 * (1 - shift) ** 2 + 0.25 * (1 + shift) ** 2)
        edited = logits + SIDE * shift - explained * (logits - 2)
    else:
        edited = logits + SIDE * torch.tensor([math.log(12.5 / 4.5), 0])[: labels.shape[1]]
    tiny.assert_same_weights(trained(tmp_path, kind, "prior"), tiny.sgd_step(net, loss(edited, labels)), 1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_reweight(kind, tmp_path):
    options, labels, loss = KINDS[kind]
    net = tiny.model(**options)
    losses = loss(net(**BATCH).logits, labels, reduction="none").mean(1)
    expected = tiny.sgd_step(net, (torch.where(AGREES, 2 / 3, 2.0) * losses).mean())
    tiny.assert_same_weights(trained(tmp_path, kind, "reweight"), expected, 1e-5)


@pytest.mark.parametrize("name", [name for name in EVERY_METHOD if name not in ("none", "prior", "reweight")])
@pytest.mark.parametrize("kind", KINDS)
def test_any_other_method_acts_or_is_refused_by_name(kind, name, tmp_path):
    if name in ("dfr", "llr", "self", "afr") or (name in ("jtt", "poe") and kind == "regression"):
        with pytest.raises(UsageError, match=f"{name} trains .* only, and this one is .*{kind}"):
            trained(tmp_path, kind, EVERY_METHOD[name])
    else:
        assert tiny.distance(trained(tmp_path, kind, EVERY_METHOD[name], 2), trained(tmp_path, kind, "none", 2)) > 1e-5


def test_a_multi_label_row_counts_as_its_rarest_label():
    assert MultiLabel("ab").strata(np.array([[1, 0], [1, 1], [0, 0], [1, 0]])).tolist() == [0, 1, 2, 0]


def test_values_count_as_themselves_or_as_one_of_five_ranges():
    assert Regression("y").strata(np.array([0.4, 1.0, 0.6, 0.4])).tolist() == [0, 2, 1, 0]
    assert Regression("y").strata(np.arange(20.0)).tolist() == np.repeat(range(5), 4).tolist()


def test_figures():
    labels, answers = np.array([[1, 0], [1, 1], [0, 1], [0, 0]]), np.array([[1, 0], [1, 0], [1, 1], [0, 0]])
    scores = MultiLabel("ab").score(labels, answers)
    assert [scores[key] for key in ("accuracy", "macro_f1", "micro_f1")] == pytest.approx(
        [0.5, (0.8 + 2 / 3) / 2, 0.75]
    )
    scores = Regression("y").score(np.array([1.0, 2, 6]), np.array([2.0, 3, 7]))
    assert [scores[key] for key in ("mae", "rmse", "pearson", "constant_mae")] == pytest.approx([1, 1, 1, 5 / 3])
    target = Binary("ny")
    outputs = target.outputs(np.array([[-2.0], [1.0], [0.5], [3.0]]))
    scores = target.score(np.array([0, 0, 1, 1]), target.from_outputs(outputs), outputs=outputs)
    assert (scores["accuracy"], scores["auc"]) == (0.75, 0.75)
