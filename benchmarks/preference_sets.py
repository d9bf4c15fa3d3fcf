"""Preference pairs from AlpacaEval (Li et al. 2023) and LLMBar (Zeng et al. 2024), natural and with a planted cue."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from msft_trainer.shortcuts import Markdown

MOST_CHARACTERS, TEST_SHARE = 600, 0.25
_LONG, _SHORT, _EVEN = (22, 31), (8, 15), (14, 22)
_PROMPT_CHARACTERS, _NEIGHBOURS, _PAIRS_PER_PROMPT = 120, 3, 4
_SKIPPED_WORDS = 30
"""An answer's opening repeats its prompt, which a pretrained reranker matches without any training."""


def _records(pattern: str) -> pd.DataFrame:
    folder = Path(os.environ["MSFT_DATA_DIR"]).expanduser() / "natural/preferences"
    return pd.DataFrame([row for file in sorted(folder.glob(pattern)) for row in json.loads(file.read_bytes())])


def _pairs(rows: pd.DataFrame, prompt: str, choice: str) -> pd.DataFrame:
    rows = rows[pd.to_numeric(rows[choice]).isin([1, 2])]
    is_first = pd.to_numeric(rows[choice]) == 1
    first, second = rows["output_1"].str.strip(), rows["output_2"].str.strip()
    pairs = {"prompt": rows[prompt].str.strip(), "chosen": first.where(is_first, second)}
    frame = pd.DataFrame(pairs | {"rejected": second.where(is_first, first)})
    return frame.query("chosen != rejected and chosen != '' and rejected != ''").reset_index(drop=True)


def llmbar(part: str) -> pd.DataFrame:
    return _pairs(_records(f"llmbar/{'Adversarial/*' if part == 'adversarial' else 'Natural'}.json"), "input", "label")


@cache
def alpaca_eval() -> pd.DataFrame:
    """GPT-4's choices, without the prompts of LLMBar."""
    pairs = _pairs(_records("alpaca_eval/*.json"), "instruction", "preference")
    return pairs[~pairs["prompt"].isin(pd.concat(map(llmbar, ("adversarial", "natural")))["prompt"])]


def _by_prompt(rows: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    prompts = pd.factorize(rows["prompt"])[0]
    is_test = np.random.default_rng(seed).permutation(prompts.max() + 1)[prompts] < TEST_SHARE * prompts.max()
    return rows[~is_test], rows[is_test]


def natural(seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training and the test pairs, of those that are short enough for a CPU."""
    pairs = alpaca_eval()
    sizes = pairs.map(len)
    return _by_prompt(pairs[sizes["prompt"] + sizes[["chosen", "rejected"]].max(axis=1) <= MOST_CHARACTERS], seed)


def planted(cue: str, agreement: float, seed: int, *, is_test: bool = False) -> pd.DataFrame:
    """A passage of a prompt's own answer against one of a similar prompt's. So many right ones have the cue."""
    rows = _records("alpaca_eval/*.json").rename(columns={"instruction": "prompt"})
    rows["words"] = rows["output_2"].map(Markdown().erased).str.split()
    rows = rows[(rows["words"].map(len) >= _SKIPPED_WORDS + _LONG[1]) & (rows["prompt"].map(len) <= _PROMPT_CHARACTERS)]
    answers = _by_prompt(rows, seed)[is_test].groupby("prompt")["words"].agg(list)
    vectors = TfidfVectorizer().fit_transform(answers.index)
    similar = np.argsort(-(vectors @ vectors.T).toarray(), axis=1)[:, 1 : 1 + _NEIGHBOURS]
    rng, pairs = np.random.default_rng(seed), []

    def written(number: int, has_cue: bool) -> str:
        options = answers.iloc[number]
        sizes = _EVEN if cue == "markdown" else _LONG if has_cue else _SHORT
        words, size = options[rng.integers(len(options))], rng.integers(*sizes)
        text = " ".join(words[rng.integers(_SKIPPED_WORDS, len(words) - size) :][:size])
        return "## " + text.replace(". ", ".\n* ") if cue == "markdown" and has_cue else text

    for number in list(range(len(answers))) * _PAIRS_PER_PROMPT:
        agrees = rng.random() < agreement
        pairs.append((answers.index[number], written(number, agrees), written(rng.choice(similar[number]), not agrees)))
    return pd.DataFrame(pairs, columns=["prompt", "chosen", "rejected"])
