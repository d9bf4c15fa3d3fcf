import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import tiny
import torch
from training.on_two_processes import CASES, CHECK, SHARDS_ON_A_CPU, build, reward_trainer

from msft_trainer import MitigationTrainer, cli

TESTS = Path(__file__).parents[1]


def launch(script, folder):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    config = TESTS.parent / "recipes" / "accelerate" / "cpu.yaml"
    launcher = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--config_file",
        config,
        "--main_process_port",
        str(port),
    ]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(TESTS), str(TESTS.parent)]),
        "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
    }
    return subprocess.run(
        [*launcher, TESTS / "training" / script, folder],
        env=environment,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=600,
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_processes")
    tiny.model("llama").save_pretrained(folder / "llama")
    pd.DataFrame(tiny.rows()).to_csv(folder / "rows.csv", index=False)
    recipe = {"model_name_or_path": tiny.save_pretrained(folder / "base"), "method": "stretch", "max_steps": 2}
    recipe |= {"train_file": "rows.csv", "test_file": "rows.csv", "output_dir": "command", "use_cpu": True}
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    done = launch("on_two_processes.py", folder)
    assert done.returncode == 0, done.stderr[-6000:]
    return folder


@pytest.fixture(scope="module")
def processes(folder):
    return [torch.load(folder / f"process{rank}.pt") for rank in range(2)]


@pytest.mark.parametrize("name", [*CASES, "callback", "pieces", "unpadded"])
def test_two_processes_equal_one(name, processes, tmp_path):
    alone = build(tmp_path, name, 8)
    alone.train()
    assert torch.equal(processes[0][name], processes[1][name])
    torch.testing.assert_close(
        processes[0][name],
        tiny.weights(alone),
        atol=2e-3 if name in ("dfr", "llr") else 1e-4,
        rtol=tiny.DFR_ROUNDING if name == "dfr" else 0,
    )
    assert processes[0][f"{name} log"] == [entry for entry in alone.state.log_history if "non_excess_accuracy" in entry]


def test_a_reward_model_on_two_processes_equals_one(processes, tmp_path):
    alone = reward_trainer(tmp_path, 8)
    start = tiny.weights(alone)
    alone.train()
    assert (tiny.weights(alone) - start).abs().max() > 0.01
    torch.testing.assert_close(processes[1]["reward"], tiny.weights(alone), atol=1e-5, rtol=0)


def test_dro_resumes_on_two_processes(processes):
    torch.testing.assert_close(processes[1]["dro resumed"], processes[0]["dro"], atol=1e-6, rtol=0)


@pytest.mark.skipif(not SHARDS_ON_A_CPU, reason="this transformers shards on GPUs only")
def test_fsdp2_equals_one_process(processes, tmp_path):
    alone = tiny.trained(MitigationTrainer, tmp_path, tiny.model("llama"), **CASES["stretch"])
    torch.testing.assert_close(processes[0]["fsdp"], tiny.weights(alone), atol=1e-5, rtol=0)


def test_a_failed_plan_reaches_every_process(processes):
    assert all("distinct rows" in process["failure"] for process in processes)


def test_the_command_runs_under_accelerate_launch(folder):
    results = json.loads((folder / "command" / "all_results.json").read_text())
    assert (results["world_size"], results["test_majority_accuracy"]) == (2, 0.5)


def test_a_check_on_two_processes_equals_one(folder, monkeypatch):
    monkeypatch.chdir(folder)
    cli.main([*CHECK.split(), "--output_dir", "alone"])
    shared, alone = (json.loads(Path(name, "check.json").read_text())["results"][0] for name in ("check", "alone"))
    assert shared["groups"] == alone["groups"]
    changes = [result["edits"][0]["direction"]["output_change"] for result in (shared, alone)]
    assert changes[0] == pytest.approx(changes[1], abs=1e-6)


def test_a_process_that_dies_during_planning_ends_the_run(tmp_path):
    done = launch("dying_process.py", tmp_path)
    assert done.returncode != 0
    assert "MemoryError: only the second process" in done.stderr
    assert not (tmp_path / "trained").exists()
