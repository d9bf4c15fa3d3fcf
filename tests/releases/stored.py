"""The runs whose files each release stores in a folder named after its commit.

With that commit checked out elsewhere, run this in the new, empty folder:

    HF_HOME=EMPTY HF_HUB_OFFLINE=1 PYTHONPATH=RELEASE:RELEASE/tests python ../stored.py RELEASE
"""

import json
import os
import shutil
import sys
from pathlib import Path

import pairs
import pandas as pd
import tiny
from datasets import Dataset
from surface import documented, surface

from msft_trainer import AutoConfig, DroConfig, MitigationTrainer, PlanConfig, StretchConfig
from msft_trainer.cli import main

MODEL = "--model_name_or_path base --train_file rows.csv --bf16 false --learning_rate 0.02 --disable_tqdm true"
COMPARE = f"compare {MODEL} --methods prior --seeds 0 --max_steps 4 --jobs 1 --output_dir comparison"
TRAIN = f"train {MODEL} --method prior --use_peft --lora_r 2 --optim sgd --num_train_epochs 2 --save_steps 5"
VALUES = f"train {MODEL} --do_regression --label_column_name stars --method prior --max_steps 2 --save_strategy no"
FINDINGS = (
    f"train {MODEL.replace('rows.csv', 'texts.csv')} --shortcuts_file all/audit.json --optim sgd --max_steps 4 "
    "--save_steps 2 --findings 1"
)
FIX = f"fix {MODEL.replace('rows.csv', 'audited.csv')} --encoder none --shortcuts honestly --max_steps 4"

SHEET = f"fix {MODEL.replace('rows.csv', 'planted.csv')} --encoder none --max_steps 4 --output_dir labelled"
REWARD = f"train {MODEL.replace('rows.csv', 'pairs.jsonl')} --method poe --optim sgd --max_steps 4 --save_steps 2"
LOGS = tiny.planted(count=80, agreement=0.1, seed=1)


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


def store_a_filled_sheet():
    """Three of its 24 rows are left blank."""
    tiny.planted(count=120).to_csv("planted.csv", index=False)
    LOGS[["text"]].to_csv("logs.csv", index=False)
    main([*SHEET.split(), "--production_file", "logs.csv", "--rows_to_label", "24"])
    sheet = pd.read_csv("labelled/to_label.csv")
    sheet["label"] = sheet["text"].map(dict(LOGS.to_numpy()))[:21]
    sheet.to_csv("labelled/to_label.csv", index=False)


def store_a_reward_model():
    pd.DataFrame(pairs.rows(60, longer=0.9)).to_json("pairs.jsonl", orient="records", lines=True)
    main(["audit", "pairs.jsonl", "--output_dir", "pair_audit"])
    main([*REWARD.split(), "--output_dir", "reward"])
    shutil.rmtree("reward/checkpoint-4")


def store_a_saved_shortcut():
    rows = tiny.planted("[promo] {}".format, count=200, names=(0, 1))
    data = Dataset.from_pandas(rows).map(lambda row: tiny.tokenizer()(row["text"]))
    tiny.trained(MitigationTrainer, "chosen", data=data, args={"max_steps": 1}, method=AutoConfig(encoder="none"))


def store(release):
    os.environ["MSFT_CACHE_DIR"] = "word_cache"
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
    pd.DataFrame(tiny.rows(200))[["text", "label"]].to_csv("texts.csv", index=False)
    main(["audit", "texts.csv", "--encoder", "base", "--max_findings", "3", "--output_dir", "all"])
    main([*FINDINGS.split(), "--output_dir", "findings"])
    trainer = auto_run("auto")
    trainer.train()
    trainer.save_model()
    store_a_filled_sheet()
    store_a_reward_model()
    store_a_saved_shortcut()
    for unread in ("**/*.html", "**/README.md", "**/.lock", "**/train.log", "**/training_args.bin"):
        for file in Path().glob(unread):
            file.unlink()
    for checkpoint in ("model/checkpoint-8", "adapter/checkpoint-8", "findings/checkpoint-4", "auto/checkpoint-4"):
        shutil.rmtree(checkpoint)


if __name__ == "__main__":
    store(Path(sys.argv[1]))
