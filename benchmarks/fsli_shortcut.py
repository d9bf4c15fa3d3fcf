"""Two tries at a model that has the FSLI paper's shortcut: `python -m benchmarks.fsli_shortcut [CASE ...]`.

`larger` is a larger chat model. `tuned` follows the paper's account of the cause, and tunes a model on MNLI under the
very instruction that the `manual` variant uses. `untuned` is that model before the tuning.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer, DataCollatorForSeq2Seq, Trainer, TrainingArguments

from benchmarks.common import load, record_cases
from lm_eval_tasks.documents import document
from lm_eval_tasks.harness import run
from lm_eval_tasks.prefix_cache import PrefixCacheLM
from lm_eval_tasks.prompts import show

LARGER, SMALL = "HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-small"
TUNED = Path("runs/fsli_shortcut/tuned")
INSTRUCTION = "Does sentence 1 entail sentence 2? Answer Yes or No."
TUNING_ROWS_PER_ANSWER, DOCUMENTS = 600, 100


def tune() -> None:
    rows = load("natural/mnli")
    rows = rows.assign(answer=rows["label"].eq("entailment").map({True: "Yes", False: "No"}))
    rows = rows[rows["premise"].str.len() < 150].groupby("answer").sample(TUNING_ROWS_PER_ANSWER, random_state=0)
    model, tokenizer = PrefixCacheLM(SMALL, dtype="float32", device="cpu").model, AutoTokenizer.from_pretrained(SMALL)
    examples = [
        tokenizer(f"{INSTRUCTION}\n{show(document(0, [row.premise, row.hypothesis], True))}", text_target=row.answer)
        for row in rows.itertuples()
    ]
    args = TrainingArguments(
        str(TUNED), per_device_train_batch_size=16, learning_rate=3e-4, num_train_epochs=1, save_strategy="no"
    )
    collator = DataCollatorForSeq2Seq(tokenizer)
    trainer = Trainer(model, args, collator, examples, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()


def measure(case: str) -> dict[str, Any]:
    if case == "tuned" and not (TUNED / "config.json").exists():
        tune()
    model = {"larger": LARGER, "untuned": SMALL, "tuned": str(TUNED)}[case]
    flags = ["--model_args", f"pretrained={model},dtype=float32,max_length=1024", "--device=cpu", "--batch_size=8"]
    flags += ["--tasks", "fsli_hans_manual" if case == "untuned" else "fsli_hans", f"--limit={DOCUMENTS}"]
    flags += ["--apply_chat_template", "--metadata", "fsli_shared_demonstrations=true"] * (case == "larger")
    return {"command": " ".join(["msft", "eval", *flags]), "variants": list(map(asdict, run(flags)))}


if __name__ == "__main__":
    record_cases("fsli_shortcut", ("larger", "untuned", "tuned"), measure)
