"""The runs whose files each release stores in a folder named after its commit.

With that commit checked out elsewhere, run this in the new, empty folder:

    PYTHONPATH=RELEASE:RELEASE/tests python ../stored.py RELEASE
"""

import json
import os
import shutil
import sys
from pathlib import Path

import pandas as pd
import tiny
from surface import documented, surface
from toned_reviews import toned_reviews

from msft_trainer import AutoConfig, DroConfig, MitigationTrainer, PlanConfig, StretchConfig
from msft_trainer.cli import main

MODEL = "--model_name_or_path base --train_file rows.csv --bf16 false --learning_rate 0.02 --disable_tqdm true"
COMPARE = f"compare {MODEL} --methods prior --seeds 0 --max_steps 4 --jobs 1 --output_dir comparison"
TRAIN = f"train {MODEL} --method prior --use_peft --lora_r 2 --optim sgd --num_train_epochs 2 --save_steps 5"
VALUES = f"train {MODEL} --do_regression --label_column_name stars --method prior --max_steps 2 --save_strategy no"
FINDINGS = (
    f"train {MODEL.replace('rows.csv', 'texts.csv')} --shortcuts_file all/audit.json --optim sgd --max_steps 4 "
    "--save_steps 2"
)
FIX = f"fix {MODEL.replace('rows.csv', 'audited.csv')} --encoder none --shortcuts honestly --max_steps 4"


def library_run(folder):
    """Its checkpoint of step 6 falls in the second epoch, and holds a method's state."""
    args = {"num_train_epochs": 2, "save_strategy": "steps", "save_steps": 6}
    method = [StretchConfig(alpha=2.0), DroConfig(step_size=1.0)]
    return tiny.trainer(MitigationTrainer, folder, args=args, method=method, plan=PlanConfig(num_clusters=2))


def date_the_base_model():
    """A comparison knows a local model by its files' sizes and times, and git does not keep times."""
    for file in Path("base").iterdir():
        os.utime(file, (0, 0))


def auto_run(folder):
    args = {"max_steps": 4, "save_strategy": "steps", "save_steps": 2}
    return tiny.trainer(MitigationTrainer, folder, data=tiny.dataset(200), args=args, method=AutoConfig(encoder="base"))


def store(release):
    Path("surface.json").write_text(json.dumps(documented(surface(), release), indent=1) + "\n")
    tiny.save_pretrained("base")
    date_the_base_model()
    rows = pd.DataFrame(tiny.rows(64))
    rows.assign(label=rows["label"].map({0: "bad", 1: "good"}), stars=rows["label"] + rows.index / 64).to_csv(
        "rows.csv", index=False
    )
    trainer = library_run("model")
    trainer.train()
    trainer.save_model()
    main([*TRAIN.split(), "--output_dir", "adapter"])
    main([*VALUES.split(), "--output_dir", "values"])
    for name in ("model", "adapter", "values"):
        main(["predict", "rows.csv", "--model_name_or_path", name, "--output_dir", f"{name}_predictions"])
    pd.DataFrame(tiny.rows(200)).to_csv("audited.csv", index=False)
    main(["audit", "audited.csv", "--max_findings", "3"])
    main(COMPARE.split())
    main(["check", "rows.csv", "--model_name_or_path", "adapter", "--shortcuts", "honestly", "--output_dir", "check"])
    main(FIX.split())
    toned_reviews()[["text", "label"]][:200].to_csv("texts.csv", index=False)
    main(["audit", "texts.csv", "--encoder", "base", "--max_findings", "3", "--output_dir", "all"])
    style = next(each for each in json.loads(Path("all/audit.json").read_text())["findings"] if each["kind"] == "style")
    main([*FINDINGS.split(), "--findings", str(style["number"]), "--output_dir", "findings"])
    trainer = auto_run("auto")
    trainer.train()
    trainer.save_model()
    for unread in ("**/*.html", "**/README.md", "**/.lock", "**/train.log", "**/training_args.bin"):
        for file in Path().glob(unread):
            file.unlink()
    for checkpoint in ("model/checkpoint-8", "adapter/checkpoint-8", "findings/checkpoint-4", "auto/checkpoint-4"):
        shutil.rmtree(checkpoint)


if __name__ == "__main__":
    store(Path(sys.argv[1]))
