import warnings

import pytest
import tiny
import torch
from every_method import BY_STYLE, EVERY_METHOD
from transformers import Trainer, TrainerCallback

from msft_trainer import MitigationTrainer

pytestmark = tiny.needs_gpu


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


@pytest.mark.parametrize("method", ["stretch", "prior"])
def test_a_step_waits_for_the_device_no_more_than_the_stock_trainers(method, tmp_path):
    def waits(cls, **options):
        args = {"use_cpu": False, "logging_nan_inf_filter": False, "accelerator_config": {"non_blocking": True}}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            tiny.trained(cls, tmp_path, args=args, callbacks=[WatchSecondStep()], **options)
        return sum("synchronizing" in str(warning.message) for warning in caught)

    assert waits(MitigationTrainer, method=EVERY_METHOD[method], plan=BY_STYLE) <= waits(Trainer)
