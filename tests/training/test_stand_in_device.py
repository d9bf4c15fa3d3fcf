"""The stand-in device refuses what a GPU would, so the tests that pass on it say something."""

import numpy as np
import pytest
import tiny
import torch
from every_method import BY_STYLE
from stand_in_device import DeviceFault, stand_in_device

from msft_trainer import MitigationTrainer
from msft_trainer.methods.context import Context

FAULTS = {
    "numpy": lambda there: np.asarray(there),
    "mixing": lambda there: there + torch.ones(2),
    "mixing in a list": lambda there: torch.cat([there, torch.ones(2)]),
    "indexing the cpu": lambda there: torch.ones(2)[there.long()],
    "float64": lambda there: torch.as_tensor(np.ones(2), device=there.device),
    "generator": lambda there: there.bernoulli(generator=torch.Generator()),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_it_refuses_what_a_gpu_refuses(fault):
    with stand_in_device() as device, pytest.raises(DeviceFault):
        FAULTS[fault](torch.ones(2, device=device))


def test_it_allows_what_a_gpu_allows():
    with stand_in_device() as device:
        here = torch.tensor([1.0, 2.0])
        there = here.to(device)[torch.tensor([1, 0])] * torch.tensor(3.0)
        assert (here.device.type, there.device) == ("cpu", device)
        assert there.cpu().numpy().tolist() == [6.0, 3.0]


def test_a_method_that_leaves_its_weights_on_the_cpu_trains_there_and_fails_on_the_device(tmp_path, monkeypatch):
    monkeypatch.setattr(Context, "tensor", lambda self, values, dtype=torch.float32: torch.tensor(values, dtype=dtype))
    tiny.trained(MitigationTrainer, tmp_path, method="reweight", plan=BY_STYLE)
    with stand_in_device(), pytest.raises(DeviceFault, match="A CPU tensor was indexed"):
        tiny.trained(MitigationTrainer, tmp_path, args={"use_cpu": False}, method="reweight", plan=BY_STYLE)
