import math

import numpy as np
import pytest
import tiny
import torch
from every_method import BY_STYLE
from torch.nn.functional import cross_entropy
from transformers import Trainer

from msft_trainer import AfrConfig, DfrConfig, LlrConfig, MitigationTrainer, SelfConfig
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.splits import stratified_split
from msft_trainer.methods.afr import row_weights
from msft_trainer.methods.dfr import Dfr, balanced_sample
from msft_trainer.methods.head import Head
from msft_trainer.methods.self_tuning import disagreement

DATA = tiny.dataset(80).filter(lambda row, number: row["label"] or number < 40, with_indices=True)
KEPT, HELD_OUT = stratified_split(np.array(DATA["label"]), seed=42)


def trained(folder, method, architecture="bert", **options):
    return tiny.trained(
        MitigationTrainer, folder, tiny.model(architecture), DATA, method=method, plan=BY_STYLE, **options
    )


def first_stage(folder, architecture="bert", rows=KEPT, **args):
    return tiny.trained(Trainer, folder, tiny.model(architecture), DATA.select(rows), args).model.eval()


def tune(net, head, batch, labels, weights, optimizer, anchor=0.0, steps=3):
    start = [parameter.detach().clone() for parameter in head.parameters()]
    for _ in range(steps):
        loss = weights @ cross_entropy(net(**batch).logits, labels, reduction="none") / weights.sum()
        loss += anchor * sum((now - then).square().sum() for now, then in zip(head.parameters(), start, strict=True))
        net.zero_grad()
        loss.backward()
        optimizer.step()
    return net


def test_a_fifth_of_each_label_is_held_out():
    assert np.bincount(np.array(DATA["label"])[HELD_OUT]).tolist() == [4, 8]
    assert sorted([*KEPT, *HELD_OUT]) == list(range(60))


@pytest.mark.parametrize("architecture", ["bert", "llama"])
def test_afr(architecture, tmp_path):
    net, (batch, labels) = first_stage(tmp_path, architecture), tiny.whole_batch(DATA.select(HELD_OUT))
    head = net.classifier if architecture == "bert" else net.score
    p_true = net(**batch).logits.softmax(1)[range(12), labels].detach()
    weights = (-2 * p_true).exp() / torch.where(labels == 0, 4, 8)
    tune(net, head, batch, labels, weights, torch.optim.SGD(head.parameters(), 0.1), anchor=0.5)
    config = AfrConfig(gamma=2, anchor=0.5, steps=3, learning_rate=0.1)
    tiny.assert_same_weights(trained(tmp_path, config, architecture), net, 1e-5)


def test_afr_weights_survive_a_huge_gamma():
    weights = row_weights(torch.tensor([[0.0, 0.0], [0.0, 0.0], [0.0, 9.0]]), torch.tensor([0, 1, 1]), gamma=1e4)
    torch.testing.assert_close(weights, torch.tensor([2 / 3, 1 / 3, 0.0]), atol=1e-3, rtol=0)


@pytest.mark.parametrize("validation_rows", [0, 20, 200])
def test_llr_fits_a_blank_head_to_the_validation_rows_only_if_they_are_enough(validation_rows, tmp_path):
    validation = tiny.dataset(validation_rows, seed=3) if validation_rows else None
    is_enough = validation_rows == 200
    net = first_stage(tmp_path, rows=range(60) if is_enough else KEPT)
    batch, labels = tiny.whole_batch(validation if is_enough else DATA.select(HELD_OUT))
    for parameter in net.classifier.parameters():
        torch.nn.init.zeros_(parameter)
    weights = 1 / (labels[:, None] == labels).sum(1)
    tune(net, net.classifier, batch, labels, weights, torch.optim.AdamW(net.classifier.parameters(), 0.01), steps=1)
    ours = trained(tmp_path, LlrConfig(steps=1, learning_rate=0.01), eval_dataset=validation).model
    # With balanced classes the bias starts with no gradient, and Adam would blow up its rounding error.
    torch.testing.assert_close(ours.classifier.weight, net.classifier.weight, atol=1e-4, rtol=0)
    tiny.assert_same_weights(ours.bert, net.bert)


def test_self_tunes_on_the_rows_where_the_early_and_final_models_disagree_most(tmp_path):
    early, net = first_stage(tmp_path, max_steps=3), first_stage(tmp_path)
    batch, labels = tiny.whole_batch(DATA.select(HELD_OUT))
    p, q = net(**batch).logits.softmax(1), early(**batch).logits.softmax(1)
    rows = (p * (p / q).log()).sum(1).topk(5).indices
    batch, labels = {key: value[rows] for key, value in batch.items()}, labels[rows]
    weights = 1 / (labels[:, None] == labels).sum(1)
    tune(net, net.classifier, batch, labels, weights, torch.optim.AdamW(net.classifier.parameters(), 0.01))
    ours = trained(tmp_path, SelfConfig(num_rows=5, early_share=0.5, steps=3, learning_rate=0.01))
    tiny.assert_same_weights(ours, net, 1e-4)


def test_disagreement_by_hand():
    final, early = torch.tensor([[0.75, 0.25]]).log(), torch.tensor([[0.5, 0.5]]).log()
    assert disagreement(final, early).item() == pytest.approx(0.75 * math.log(1.5) + 0.25 * math.log(0.5))


def test_dfr_samples_cells_evenly_and_a_tiny_cell_does_not_shrink_the_rest():
    cells = np.repeat([0, 1, 3, 4], [30, 7, 1, 12])
    sample = balanced_sample(cells, 5, np.random.default_rng(0))
    assert np.bincount(cells[sample]).tolist() == [7, 7, 0, 1, 7]
    assert len(set(sample)) == 22


@pytest.mark.parametrize("has_bias", [True, False])
def test_dfr_drops_the_shortcut_and_folds_the_scaler_into_the_head(has_bias):
    generator = np.random.default_rng(0)
    labels = np.arange(1000) % 2
    groups = np.where(generator.random(1000) < 0.9, labels, 1 - labels)
    signal = 2 * labels - 1 + generator.normal(scale=0.5, size=1000)
    features = torch.tensor(np.stack([signal / 100 + 5 * has_bias, 10.0 * (2 * groups - 1)], axis=1)).float()
    method = Dfr(DfrConfig())
    method._cells, method.context = 2 * groups + labels, type("Context", (), {"seed": 0})
    head = method.fit(Head(torch.zeros(2, 2), torch.zeros(2) if has_bias else None), features, torch.tensor(labels))
    right = head(features).argmax(1).numpy() == labels
    assert min(right[groups == labels].mean(), right[groups != labels].mean()) > 0.93
    assert (head.bias is not None) == has_bias


def test_a_frozen_head_is_refused_before_training(tmp_path):
    net = tiny.model()
    net.classifier.requires_grad_(False)
    with pytest.raises(UsageError, match="trainable one"):
        tiny.trained(MitigationTrainer, tmp_path, net, method="llr", callbacks=[tiny.InterruptAt(0)])
