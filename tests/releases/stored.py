"""The runs whose files each release stores in a folder named after its commit.

With that commit checked out elsewhere, run this in the new, empty folder:

    PYTHONPATH=RELEASE:RELEASE/tests python ../stored.py
"""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import tiny
from surface import surface

from msft_trainer import DroConfig, MitigationTrainer, PlanConfig, StretchConfig
from msft_trainer.cli import main

MODEL = "--model_name_or_path base --train_file rows.csv --bf16 false --learning_rate 0.02 --disable_tqdm true"
COMPARE = f"compare {MODEL} --methods prior --seeds 0 --max_steps 4 --jobs 1 --output_dir comparison"
TRAIN = f"train {MODEL} --method prior --use_peft --lora_r 2 --optim sgd --num_train_epochs 2 --save_steps 5"


def library_run(folder):
    """Its checkpoint of step 6 falls in the second epoch, and holds a method's state."""
    args = {"num_train_epochs": 2, "save_strategy": "steps", "save_steps": 6}
    method = [StretchConfig(alpha=2.0), DroConfig(step_size=1.0)]
    return tiny.trainer(MitigationTrainer, folder, args=args, method=method, plan=PlanConfig(num_clusters=2))


def date_the_base_model():
    """A comparison knows a local model by its files' sizes and times, and git does not keep times."""
    for file in Path("base").iterdir():
        os.utime(file, (0, 0))


def store():
    Path("surface.json").write_text(json.dumps(surface(), indent=1) + "\n")
    tiny.save_pretrained("base")
    date_the_base_model()
    rows = pd.DataFrame(tiny.rows(64))
    rows.assign(label=rows["label"].map({0: "bad", 1: "good"})).to_csv("rows.csv", index=False)
    trainer = library_run("model")
    trainer.train()
    trainer.save_model()
    main([*TRAIN.split(), "--output_dir", "adapter"])
    for name in ("model", "adapter"):
        main(["predict", "rows.csv", "--model_name_or_path", name, "--output_dir", f"{name}_predictions"])
    pd.DataFrame(tiny.rows(200)).to_csv("audited.csv", index=False)
    main(["audit", "audited.csv", "--max_findings", "3"])
    main(COMPARE.split())
    for unread in ("**/*.html", "**/README.md", "**/.lock", "**/train.log", "**/training_args.bin"):
        for file in Path().glob(unread):
            file.unlink()
    for checkpoint in ("model/checkpoint-8", "adapter/checkpoint-8"):
        shutil.rmtree(checkpoint)


if __name__ == "__main__":
    store()
