"""What `msft predict` runs, beside `pipeline` and ONNX Runtime: `python -m benchmarks.predict_speed`.

One model, trained on Emotion author, labels short texts and long ones. All sides are loaded first, and each takes its
fastest setting on a few rows. Then they label the same rows in turns, on one thread. If torchao is installed, its int8
is a side too.
"""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from transformers import pipeline

from benchmarks import onnx_speed
from benchmarks.common import load, record
from benchmarks.production_runs import Trial
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.hardware import keep_freed_memory

Labeller = Callable[[list[str]], np.ndarray]
ROWS = {"emotion_author": 685, "beer_correlation": 200}
BATCH_SIZES = (1, 4, 16)
ROUNDS, TOKENS, TRIAL_SHARE = 3, 512, 8
OURS = "msft predict"


def sides(model: str, folder: Path) -> dict[str, list[Labeller]]:
    """Each side in all of its settings."""
    stock = pipeline("text-classification", model, device="cpu")
    stock.tokenizer.model_max_length = TOKENS

    def piped(batch_size: int, texts: list[str]) -> np.ndarray:
        answers = stock(texts, batch_size=batch_size, truncation=True)
        return np.array([stock.model.config.label2id[answer["label"]] for answer in answers])

    def ours(*, bf16: bool = False, int8: bool = False) -> list[Labeller]:
        classifier = Classifier(model, max_seq_length=TOKENS, bf16=bf16, use_cpu=True)
        if int8:
            from torchao.quantization import Int8DynamicActivationInt8WeightConfig, quantize_

            quantize_(classifier.model.base_model.encoder, Int8DynamicActivationInt8WeightConfig())
        return [lambda texts: classifier.outputs([texts]).argmax(axis=1)]

    found = {OURS: ours(), f"{OURS} --bf16": ours(bf16=True)}
    found["pipeline"] = [partial(piped, size) for size in BATCH_SIZES]
    for precision, sessions in onnx_speed.sessions(model, folder).items():
        found[f"ONNX Runtime, {precision}"] = [
            partial(onnx_speed.answers, session, stock.tokenizer, size) for session in sessions for size in BATCH_SIZES
        ]
    return found | ({"torchao, int8": ours(int8=True)} if find_spec("torchao") else {})


def timed(labeller: Labeller, texts: list[str]) -> tuple[float, np.ndarray]:
    started = time.process_time()
    answers = labeller(texts)
    return time.process_time() - started, answers


def measure(settings: dict[str, list[Labeller]], texts: list[str]) -> dict[str, Any]:
    # Rows of middling length pad one another as little as the neighbours in the whole sorted file do.
    few = sorted(texts, key=len)[len(texts) // 2 :][: len(texts) // TRIAL_SHARE]
    trial_rows = {side: texts[: len(few)] if side == "pipeline" else few for side in settings}
    best = {side: min(each, key=lambda one: timed(one, trial_rows[side])[0]) for side, each in settings.items()}
    rounds = [{side: timed(labeller, texts) for side, labeller in best.items()} for _ in range(ROUNDS)]
    return {
        side: {
            "cpu_seconds": round(median(each[side][0] for each in rounds), 2),
            "times_ours": [round(each[side][0] / each[OURS][0], 2) for each in rounds],
            "other_answers": float((rounds[0][side][1] != rounds[0]["pipeline"][1]).mean()),
        }
        for side in best
    }


def main() -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    torch.set_num_threads(1)
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as folder:
        settings = sides(str(Trial("emotion_author", 0).trained()), Path(folder))
    results = {name: measure(settings, load(name, "test")["text"].tolist()[:rows]) for name, rows in ROWS.items()}
    print(*results.items(), sep="\n")
    record("predict_speed", results)


if __name__ == "__main__":
    main()
