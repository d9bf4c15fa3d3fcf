"""Tries the ways to read the MSFT paper, including those that the package does not offer.

    python -m benchmarks.stretch_readings [--jobs 12] [PATTERN ...]

A case is named `setup/clusters/missing label/layer/centroid/alpha/seed`, and a pattern such as `minilm/*/0.1/0` picks
some. Finished cases are skipped. The training loop is a bare one, so that no reading needs code in the package.
"""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import astuple, dataclass
from fnmatch import fnmatch
from functools import cache
from multiprocessing import get_context
from typing import Any

import numpy as np
import torch
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup, set_seed

from benchmarks.common import RESULTS, load, record, recorded
from msft_trainer.evaluation.kmeans import fit_centres, nearest_centres
from msft_trainer.models.defaults import DEFAULT_MODEL
from msft_trainer.models.pieces import split_by_length
from msft_trainer.plan.counts import centroid_weights, mark_excess

NAME = "stretch_readings"
_BATCH_ROWS = 16
_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@dataclass(frozen=True)
class Setup:
    model: str
    data: str
    tokens: int
    epochs: int
    scored_epochs: int
    learning_rate: float
    config: dict[str, float]


_NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
SETUPS = {
    "minilm": Setup(DEFAULT_MODEL, "maze/emotion_author", 64, 2, 1, 1e-4, _NO_DROPOUT),
    "distilbert": Setup("distilbert/distilbert-base-uncased", "maze/emotion_author", 256, 10, 5, 5e-5, {}),
    "minilm_beer": Setup(DEFAULT_MODEL, "maze/beer_correlation", 256, 3, 1, 1e-4, _NO_DROPOUT),
}


@dataclass(frozen=True)
class Case:
    setup: str
    clusters: str = "words"
    """`words` are centred and scaled. `raw` is the embedding layer's mean with padding, and `last` the encoder's."""
    missing_label: str = "excess"
    layer: str = "word"
    """`word`, `output`, `fed_back` for the layer's output given back as `inputs_embeds`, or `drop`."""
    centroid: str = "one"
    """`one` vector, or one for each `position`."""
    alpha: float = 1.0
    seed: int = 0

    @property
    def name(self) -> str:
        return "/".join(map(str, astuple(self)))


def cases() -> list[Case]:
    clusterings = ("words", "raw", "last")
    plans = list(itertools.product(clusterings, ("excess", "ignore")))
    readings = [(*plan, "word", "one") for plan in plans]
    readings += [(clusters, "excess", layer, "one") for clusters in clusterings for layer in ("output", "fed_back")]
    readings += [("raw", "excess", layer, "position") for layer in ("word", "output")]
    listed = []
    for seed in range(3):
        listed += [Case(setup, seed=seed) for setup in SETUPS]
        for setup, alpha in [("minilm", 0.1), ("distilbert", 0.1), ("minilm", 0.5), ("minilm_beer", 0.5)]:
            listed += [Case(setup, *reading, alpha, seed) for reading in readings]
        listed += [Case("distilbert", *plan, "drop", seed=seed) for plan in plans]
        listed += [Case("distilbert", *reading, 0.5, seed) for reading in readings]
    return listed


@cache
def encoded(setup: str, split: str) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Returns the token ids, the attention mask and the labels of one split."""
    rows = load(SETUPS[setup].data, split)
    tokenizer = AutoTokenizer.from_pretrained(SETUPS[setup].model)
    cut = {"truncation": True, "max_length": SETUPS[setup].tokens}
    batch = tokenizer(rows["text"].tolist(), padding="max_length", return_tensors="pt", **cut)
    labels = np.unique(rows["label"], return_inverse=True)[1]
    return batch["input_ids"], batch["attention_mask"], torch.as_tensor(labels)


def new_model(setup: str) -> Any:
    labels = encoded(setup, "train")[2]
    options = {"num_labels": int(labels.max()) + 1, "dtype": torch.float32, **SETUPS[setup].config}
    return AutoModelForSequenceClassification.from_pretrained(SETUPS[setup].model, **options).to(_DEVICE)


@cache
@torch.no_grad()
def clusters_of(setup: str, kind: str) -> np.ndarray:
    backbone = new_model(setup).base_model.eval()
    all_ids, all_masks, _ = encoded(setup, "train")
    parts = []
    for ids, mask in zip(all_ids.to(_DEVICE).split(64), all_masks.to(_DEVICE).split(64), strict=True):
        if kind == "raw":
            parts.append(backbone.embeddings(ids).mean(dim=1))
        elif kind == "last":
            parts.append(_mean(backbone(ids, attention_mask=mask).last_hidden_state, mask))
        else:
            is_word = mask.roll(-1, dims=1)  # Leaves out the separator,
            is_word[:, [0, -1]] = 0  # and the first token.
            parts.append(_mean(backbone.get_input_embeddings()(ids), is_word))
    vectors = torch.cat(parts).cpu().numpy()
    if kind == "words":
        vectors = normalize(vectors - vectors.mean(axis=0))
    return nearest_centres(vectors, fit_centres(vectors, None, 0))[0]


def _mean(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)


@torch.no_grad()
def centroid_of(case: Case, layer: Any, clusters: np.ndarray) -> torch.Tensor:
    ids, mask, _ = encoded(case.setup, "train")
    weights = torch.as_tensor(centroid_weights(clusters), dtype=torch.float32, device=_DEVICE)
    states = layer(ids.to(_DEVICE))
    if case.centroid == "position":
        return torch.einsum("r,rth->th", weights, states)
    return (weights @ _mean(states, mask.to(_DEVICE))).expand(ids.shape[1], -1)


class Reading:
    """A model that stretches as one case says."""

    def __init__(self, case: Case, clusters: np.ndarray) -> None:
        set_seed(case.seed)
        self.case = case
        self.model = new_model(case.setup).eval()
        self._embeddings = self.model.base_model.embeddings
        layer = self._embeddings if case.layer in ("output", "fed_back") else self.model.get_input_embeddings()
        self._centroid = centroid_of(case, layer, clusters)
        self._is_excess: torch.Tensor | None = None
        layer.register_forward_hook(self._stretch)

    def _stretch(self, _layer: Any, _inputs: Any, states: torch.Tensor) -> torch.Tensor:
        is_excess, self._is_excess = self._is_excess, None  # Fed back, the layer runs twice.
        if is_excess is None:
            return states
        extra = is_excess[:, None, None] * (self.case.alpha - 1)
        return states + extra * (states - self._centroid[: states.shape[1]])

    def logits(self, split: str, rows: torch.Tensor, excess: torch.Tensor | None = None) -> torch.Tensor:
        ids, mask, _ = encoded(self.case.setup, split)
        width = int(mask[rows].sum(dim=1).max())
        ids = ids[rows, :width].to(_DEVICE)
        mask = mask[rows, :width].to(_DEVICE)
        self._is_excess = None if excess is None else excess[rows].to(_DEVICE)
        with torch.autocast(_DEVICE, torch.bfloat16, enabled=_DEVICE == "cuda"):
            if self.case.layer == "fed_back":
                return self.model(inputs_embeds=self._embeddings(ids), attention_mask=mask).logits.float()
            return self.model(ids, attention_mask=mask).logits.float()

    @torch.no_grad()
    def scores(self, split: str) -> list[float]:
        """Returns the accuracy and the macro-F1."""
        self.model.eval()
        labels = encoded(self.case.setup, split)[2].numpy()
        order = encoded(self.case.setup, split)[1].sum(dim=1).argsort()
        logits = torch.cat([self.logits(split, rows) for rows in order.split(64)])
        answers = logits.argmax(dim=1).cpu()[order.argsort()].numpy()
        return [float((answers == labels).mean()), float(f1_score(labels, answers, average="macro"))]


def _pieces(setup: str, rows: torch.Tensor) -> list[torch.Tensor]:
    """Returns the rows of a batch, split by length on a CPU, where padding costs as much as text."""
    if _DEVICE == "cuda":
        return [rows]
    batch = {"attention_mask": encoded(setup, "train")[1][rows], "rows": rows}
    return [piece["rows"] for piece in split_by_length(batch)]


def measure(case: Case) -> dict[str, float]:
    torch.set_num_threads(1)
    setup = SETUPS[case.setup]
    labels = encoded(case.setup, "train")[2]
    clusters = clusters_of(case.setup, case.clusters)
    excess = torch.as_tensor(mark_excess(clusters, labels.numpy(), case.missing_label, 0))
    rows = torch.arange(len(labels))
    if case.layer == "drop":
        rows = rows[~excess]
    found = {"clusters": int(clusters.max()) + 1, "excess_share": float(excess.float().mean())}
    if not len(rows):
        return found

    reading = Reading(case, clusters)
    weights = list(reading.model.parameters())
    optimizer = torch.optim.AdamW(weights, setup.learning_rate, weight_decay=0.0, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, 0, setup.epochs * len(rows.split(_BATCH_ROWS)))
    scores = []
    for epoch in range(setup.epochs):
        reading.model.train()
        for batch in rows[torch.randperm(len(rows))].split(_BATCH_ROWS):
            for piece in _pieces(case.setup, batch):
                logits = reading.logits("train", piece, excess)
                losses = cross_entropy(logits, labels[piece].to(_DEVICE), reduction="sum")
                (losses / len(batch)).backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        if epoch >= setup.epochs - setup.scored_epochs:
            scores.append(reading.scores("test") + reading.scores("anti"))
    names = ("test_accuracy", "test_macro_f1", "anti_accuracy", "anti_macro_f1")
    return found | dict(zip(names, np.mean(scores, axis=0).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    results = recorded(NAME) if (RESULTS / f"{NAME}.json").exists() else {}
    wanted = [
        case for case in cases() if any(fnmatch(case.name, each) for each in args.patterns) and case.name not in results
    ]
    with ProcessPoolExecutor(args.jobs, mp_context=get_context("spawn")) as pool:
        running = {pool.submit(measure, case): case.name for case in wanted}
        for finished in as_completed(running):
            results[running[finished]] = finished.result()
            print(running[finished], *(f"{value:.3g}" for value in finished.result().values()), flush=True)
            record(NAME, dict(sorted(results.items())))


if __name__ == "__main__":
    main()
