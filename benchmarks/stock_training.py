"""A CSV to a model with transformers alone: the other side of `benchmarks.train_speed`.

It has the learning rate, dropout, batch size and seed of `msft train`, so that both take the same steps.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import pandas as pd
from datasets import Dataset
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
)

STEPS_FILE = "steps.json"


class StepClock(TrainerCallback):
    def __init__(self, last_step: int | None) -> None:
        self.ends: list[float] = []
        self._last_step = last_step

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.ends.append(time.perf_counter())
        # max_steps would change the learning rate's schedule.
        control.should_training_stop |= state.global_step == self._last_step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "train_file", "output_dir"):
        parser.add_argument(name)
    parser.add_argument("--num_train_epochs", type=float, default=3)
    parser.add_argument("--pad_to_512", action="store_true")
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--use_cpu", action="store_true")
    parser.add_argument("--last_step", type=int)
    flags = parser.parse_args()

    frame = pd.read_csv(flags.train_file, dtype=str, keep_default_na=False)
    labels, names = pd.factorize(frame["label"], sort=True)
    tokenizer = AutoTokenizer.from_pretrained(flags.model)
    padding = "max_length" if flags.pad_to_512 else False
    tokens = tokenizer(frame["text"].tolist(), truncation=True, max_length=512, padding=padding)
    set_seed(TrainingArguments.seed)
    model = AutoModelForSequenceClassification.from_pretrained(
        flags.model, id2label=dict(enumerate(names)), hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
    )
    args = TrainingArguments(
        flags.output_dir,
        per_device_train_batch_size=16,
        learning_rate=1e-4,
        num_train_epochs=flags.num_train_epochs,
        bf16=flags.bf16,
        use_cpu=flags.use_cpu,
        logging_steps=1,
        disable_tqdm=True,
    )
    clock, dataset = StepClock(flags.last_step), Dataset.from_dict({**tokens, "labels": labels})
    trainer = Trainer(model, args, train_dataset=dataset, processing_class=tokenizer, callbacks=[clock])
    trainer.train()
    trainer.save_model()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    steps = {"planned": trainer.state.max_steps, "ends": clock.ends, "losses": losses}
    Path(flags.output_dir, STEPS_FILE).write_text(json.dumps(steps))


if __name__ == "__main__":
    main()
