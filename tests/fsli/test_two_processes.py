import json
import os
from datetime import timedelta

import torch
import torch.distributed as distributed
from fsli.support import NoisyLM, evaluate, prompts

TASKS = ["fsli_hans_manual", "fsli_hans_mixed_labels", "fsli_hans_mixed_prompts_gen"]
# Odd, so that one process pads its requests. Labels alternate, so each process sees only one of them.
LIMIT = 61


class DistributedLM(NoisyLM):
    """lm-eval's `hf` model divides the documents only between GPUs."""

    def __init__(self):
        super().__init__()
        self._rank, self._world_size = distributed.get_rank(), distributed.get_world_size()

    def all_gather(self, tensor):
        gathered = [torch.zeros_like(tensor) for _ in range(self.world_size)]
        distributed.all_gather(gathered, tensor)
        return torch.stack(gathered)

    def gather_object(self, obj, dst=0):
        gathered = [None] * self.world_size
        distributed.all_gather_object(gathered, obj)
        return gathered

    def barrier(self):
        distributed.barrier()


def outcome(results):
    return json.dumps([results["results"], [prompts(results, task) for task in TASKS]], sort_keys=True, indent=0)


def work(rank, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if os.uname().sysname == "Darwin" else "lo"
    meeting = {"init_method": (folder / "meeting").as_uri(), "timeout": timedelta(seconds=120)}
    distributed.init_process_group("gloo", rank=rank, world_size=2, **meeting)
    if results := evaluate(DistributedLM(), TASKS, limit=LIMIT):
        assert [each["doc_id"] for each in results["samples"][TASKS[0]][:3]] == [0, 2, 4]
        (folder / "outcome.json").write_text(outcome(results))
    distributed.destroy_process_group()


def test_two_processes_give_the_prompts_and_figures_of_one(benchmark_data, tmp_path):
    expected = outcome(evaluate(NoisyLM(), TASKS, limit=LIMIT))
    torch.multiprocessing.start_processes(work, args=(tmp_path,), nprocs=2, start_method="fork")
    assert (tmp_path / "outcome.json").read_text() == expected
