import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from commands import faults
from safetensors.torch import load_file

FILES = "--train_file train.csv --test_file test.csv --anti_test_file anti.csv"
RUN = "--dropout 0.2 --max_steps 6 --lr_scheduler_type constant"


@pytest.fixture
def train(base_model, reviews):
    return f"train {FILES} --model_name_or_path {base_model} --disable_tqdm true {RUN}"


def outcome(folder):
    figures = json.loads(Path(folder, "all_results.json").read_text())
    weights = {name: weight.tolist() for name, weight in load_file(Path(folder, "model.safetensors")).items()}
    return weights, {key: value for key, value in figures.items() if not key.startswith(("train_", "total_"))}


@pytest.mark.parametrize(
    "flags",
    [
        "--method dro --save_steps 2 --save_total_limit 1",
        "--method llr --save_steps 3",
        "--method stretch --save_strategy no",
    ],
)
def test_train_killed_at_random_writes_resumes_to_the_same_result(flags, train, msft):
    command = f"{train} {flags} --output_dir out --resume_from_checkpoint last"
    assert faults.run(command, faults.note_writes) == 0
    writes, unbroken = faults.LOG.read_text().count("\nwrites "), outcome("out")
    for number in [*random.Random(flags).sample(range(writes), 2), writes - 4]:  # The last is during the scoring.
        shutil.rmtree("out")
        assert faults.run(command, faults.kill_at_write, number) == -signal.SIGKILL
        if not Path("out/all_results.json").exists():
            msft(command)
        assert outcome("out") == unbroken, f"killed at write {number} of {writes}"


@pytest.mark.parametrize("free_bytes", [10_000, 25_000], ids=["in the weights", "in the optimizer"])
def test_a_full_disk_is_named_and_leaves_the_earlier_checkpoint(free_bytes, train, msft):
    command = f"{train} --method prior --save_steps 2 --save_total_limit 1 --resume_from_checkpoint last --output_dir"
    assert faults.run(f"{command} out", faults.fill_disk_at, "checkpoint-4", free_bytes) == 2, faults.LOG.read_text()
    assert "the disk is full" in faults.LOG.read_text()
    assert [path.name for path in Path("out").glob("checkpoint-*")] == ["checkpoint-2"]
    msft(f"{command} out")
    msft(f"{command} unbroken")
    assert outcome("out") == outcome("unbroken")


def test_compare_killed_during_a_save_resumes_to_the_same_result(base_model, reviews, msft):
    command = f"compare {FILES} --model_name_or_path {base_model} {RUN} --save_steps 2 --methods dro --seeds 0 --jobs 1"
    assert faults.run(f"{command} --output_dir out", faults.kill_when, "out/runs/dro*/checkpoint-4") == -signal.SIGKILL
    assert not Path("out/compare.json").exists()
    outcomes = []
    for folder in ("out", "unbroken"):
        msft(f"{command} --output_dir {folder}")
        runs = json.loads(Path(folder, "compare.json").read_text())["runs"]
        outcomes.append([outcome(Path(folder, run["folder"])) for run in runs])
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize(("name", "part"), [("model.safetensors", "weights"), ("tokenizer.json", "tokenizer")])
def test_a_damaged_model_file_is_named(name, part, base_model, reviews, refusal):
    file = Path(shutil.copytree(base_model, "damaged"), name)
    file.write_bytes(file.read_bytes()[:100])
    message = refusal(f"train {FILES} --model_name_or_path damaged --method none --output_dir out")
    assert f"Cannot read the {part} of 'damaged'" in message


def test_an_interrupted_download_is_named(base_model, reviews):
    with faults.hub_serving(base_model) as hub:
        hub.cut = "model.safetensors"
        local = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "NO_PROXY": "127.0.0.1", "HF_HOME": "cache"}
        command = f"train {FILES} --model_name_or_path some/model --method none --output_dir out"
        done = subprocess.run(
            [sys.executable, "-m", "msft_trainer", *command.split()],
            env={**os.environ, **local, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_TELEMETRY": "1"},
            capture_output=True,
            text=True,
            timeout=300,
        )
        hub.shutdown()
    assert done.returncode == 2
    cause = r"peer closed connection|\('Connection broken: IncompleteRead"  # From httpx, and from requests.
    assert re.search(rf"Cannot read the weights of 'some/model' \(({cause})", done.stderr)
    assert not list(Path("cache").rglob("model.safetensors"))
