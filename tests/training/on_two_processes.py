"""Run by `accelerate launch`. Each process saves the weights that it ends with."""

import sys
from importlib.util import find_spec
from pathlib import Path

import pairs
import tiny
import torch
from datasets import Dataset
from every_method import BY_STYLE, EVERY_METHOD
from peft import LoraConfig
from transformers import AutoModelForSequenceClassification, Trainer
from transformers.distributed import DistributedConfig

from msft_trainer import AdaptConfig, AutoConfig, MitigationTrainer, PlanConfig, ScatterConfig, StretchCallback, cli
from msft_trainer.errors import UsageError
from msft_trainer.models import pieces
from msft_trainer.runs.training import RowTrainer

CHECK = "check rows.csv --model_name_or_path command --shortcuts honestly"
SHARDS_ON_A_CPU = hasattr(DistributedConfig, "fsdp_size")

# 80 rows leave every method a whole number of batches, so that no process is handed a row twice.
CASES = {name: {"method": method, "plan": BY_STYLE} for name, method in EVERY_METHOD.items()} | {
    "clusters": {"method": "prior", "plan": PlanConfig(num_clusters=3, embedder="encoder")},
    "auto": {"method": AutoConfig(encoder="none")},
}


def build(folder, name, batch_size, **args):
    net = tiny.model("distilbert" if name == "pieces" else "bert")
    if name in ("none", "stretch", "callback"):
        net.accepts_loss_kwargs = False
    args = {"per_device_train_batch_size": batch_size, "num_train_epochs": 2, **args}
    if name == "callback":
        callback = StretchCallback(EVERY_METHOD["stretch"], BY_STYLE)
        return tiny.trainer(Trainer, folder, net, tiny.dataset(80), args, callbacks=[callback])
    if name in ("pieces", "unpadded"):
        return tiny.trainer(RowTrainer, folder, net, tiny.dataset(80), args, **CASES["stretch"])
    options = CASES[name]
    if name == "jtt":
        options = {**options, "method": type(options["method"])(first_epochs=0.2, repeats=9)}
    return tiny.trainer(MitigationTrainer, folder, net, tiny.dataset(80), args, **options)


def reward_trainer(folder, batch_size):
    data = [row | {"margin": number / 16} for number, row in enumerate(pairs.rows())]
    method = [
        "poe",
        ScatterConfig(shortcuts=["honestly"]),
        AdaptConfig(dataset=Dataset.from_list(pairs.rows(2, seed=1)), share=0.5),
    ]
    adapter = LoraConfig(task_type="SEQ_CLS", target_modules=["q_proj", "v_proj"])
    args = {"per_device_train_batch_size": batch_size, "ddp_find_unused_parameters": False}
    return pairs.trainer(folder, data, args=args, method=method, peft_config=adapter)


def sharded_weights(folder):
    sharded = AutoModelForSequenceClassification.from_pretrained(
        folder / "llama", distributed_config=DistributedConfig(fsdp_size=2)
    )
    sharded.accepts_loss_kwargs = False
    tiny.trained(MitigationTrainer, folder, sharded, args={"per_device_train_batch_size": 4}, **CASES["stretch"])
    return torch.cat([getattr(w, "full_tensor", lambda w=w: w)().detach().flatten() for w in sharded.parameters()])


def main(folder):
    pieces._PASS_COST = 0
    found = {}
    for name in [*CASES, "callback", "pieces", "unpadded"]:
        trainer = build(folder / name, name, 4, save_strategy="steps", save_steps=13)
        assert trainer.args.world_size == 2
        trainer.train()
        found[name] = tiny.weights(trainer)
        found[f"{name} log"] = [entry for entry in trainer.state.log_history if "non_excess_accuracy" in entry]

    resumed = build(folder / "dro", "dro", 4)
    resumed.train(str(folder / "dro" / "checkpoint-13"))
    found["dro resumed"] = tiny.weights(resumed)

    try:
        tiny.trained(MitigationTrainer, folder, method="stretch", plan=PlanConfig(num_clusters=999))
    except UsageError as error:
        found["failure"] = str(error)

    if find_spec("trl"):
        rewarding = reward_trainer(folder / "reward", 4)
        rewarding.train()
        found["reward"] = tiny.weights(rewarding)

    if SHARDS_ON_A_CPU:
        found["fsdp"] = sharded_weights(folder)

    torch.save(found, folder / f"process{trainer.args.process_index}.pt")
    cli.main(["train", "--config", str(folder / "recipe.yaml")])
    trainer.accelerator.wait_for_everyone()
    cli.main(CHECK.split())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
