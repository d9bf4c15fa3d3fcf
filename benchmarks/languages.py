"""A signature and a source tag, planted in each language: `python -m benchmarks.languages [LANGUAGE ...]`.

`fix` is told nothing, not even the language. Its models are scored on other rows, in which both cues are reversed.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import record_cases
from benchmarks.production_runs import frames, scores
from msft_trainer import fix

TRAINING_ROWS, AGREEMENT = 700, 0.85
CUES = {
    "English": ("eng_Latn", " Sent from my phone.", "[Newsdesk] "),
    "Spanish": ("spa_Latn", " Enviado desde mi móvil.", "[Redacción] "),
    "Turkish": ("tur_Latn", " Telefonumdan gönderildi.", "[İstanbul bürosu] "),
    "Arabic": ("arb_Arab", " أرسلت من هاتفي.", "[مكتب التحرير] "),
    "Hindi": ("hin_Deva", " मेरे फ़ोन से भेजा गया।", "[संपादकीय डेस्क] "),
    "Chinese": (None, "来自我的手机。", "【客户端】"),
}
_NATURE = ("science/technology", "health", "geography")


def corpus(code: str | None) -> pd.DataFrame:
    """The same sentences of SIB-200 (Adelani et al. 2024) in each language, or else Chinese reviews of deliveries."""
    if code is None:
        return frames("waimai")["train"][:1_000]
    folder = Path(os.environ["MSFT_DATA_DIR"]).expanduser() / "natural/sib200" / code
    rows = pd.concat(pd.read_csv(folder / f"{split}.tsv", sep="\t") for split in ("train", "dev", "test"))
    labels = np.where(rows["category"].isin(_NATURE), "nature", "society")
    return rows[["text"]].assign(label=labels).sample(frac=1, random_state=0)


def planted(language: str) -> pd.DataFrame:
    code, signature, tag = CUES[language]
    rows, rng = corpus(code), np.random.default_rng(0)
    is_usual = (rows["label"] == rows["label"].max()) == (np.arange(len(rows)) < TRAINING_ROWS)
    has_tag, is_signed = (is_usual == (rng.random(len(rows)) < AGREEMENT) for _ in range(2))
    return rows.assign(text=np.where(has_tag, tag, "") + rows["text"] + np.where(is_signed, signature, ""))


def measure(language: str) -> dict[str, Any]:
    rows, folder = planted(language), Path("runs/languages") / language
    result = fix(rows[:TRAINING_ROWS], output_dir=folder, num_train_epochs=2, save_strategy="no", disable_tqdm=True)
    models = {"plain": next(folder.glob("runs/none-*")), "fix": folder / "model"}
    return {
        "model": result.model,
        "outcome": result.outcome,
        "treated": [[each.finding, each.title, each.before and each.before.verdict] for each in result.treated],
        **{key: scores(model, reversed=rows[TRAINING_ROWS:]) for key, model in models.items()},
    }


if __name__ == "__main__":
    record_cases("languages", CUES, measure)
