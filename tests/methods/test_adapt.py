import numpy as np
import pytest
import tiny
import torch
from every_method import BY_STYLE
from torch.nn.functional import cross_entropy

from msft_trainer import AdaptConfig, MitigationTrainer
from msft_trainer.errors import UsageError
from msft_trainer.methods.prior import core_shifts

PRODUCTION = tiny.dataset(8, seed=9, disagreeing_every=1).remove_columns(["style", "text"])
ONE_STEP = {"per_device_train_batch_size": 128}


@pytest.mark.parametrize("others", [[], ["prior"]], ids=["alone", "with prior"])
def test_a_step_gives_the_production_rows_their_share_and_no_correction(others, tmp_path):
    method = [AdaptConfig(dataset=PRODUCTION, share=0.75), *others]
    trainer = tiny.trained(MitigationTrainer, tmp_path, args=ONE_STEP, method=method, plan=BY_STYLE)
    net, plan = tiny.model(), trainer.plan
    (own, labels), (added, added_labels) = tiny.whole_batch(tiny.dataset()), tiny.whole_batch(PRODUCTION)
    # In each style, 12 of the 16 rows have its usual label.
    usual = np.log([[12.5 / 17 / 0.5, 4.5 / 17 / 0.5], [4.5 / 17 / 0.5, 12.5 / 17 / 0.5]])
    shifts = torch.tensor(usual[[int(row["style"] == "new") for row in tiny.rows()]]).float() * len(others)
    loss = (
        cross_entropy(net(**own).logits + shifts, labels) / 4 + cross_entropy(net(**added).logits, added_labels) * 3 / 4
    )
    tiny.assert_same_weights(trainer, tiny.sgd_step(net, loss))
    assert (len(trainer.train_dataset), len(plan.labels), len(core_shifts(plan, 1))) == (32, 40, 3)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (None, "AdaptConfig"),
        (PRODUCTION.remove_columns("label"), "no label column"),
        (PRODUCTION.select([]), "no rows"),
    ],
)
def test_rows_that_cannot_be_trained_on_are_refused(dataset, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        tiny.trained(MitigationTrainer, tmp_path, method=AdaptConfig(dataset=dataset))
