"""Screens ways to group rows, without fine-tuning: `python -m benchmarks.screen_groupings`.

On a set with a planted cue, good groups match the cue. On a clean set, good groups say little about the label.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize
from transformers import AutoModel, AutoTokenizer

from benchmarks.common import load
from msft_trainer.data.maze import maze_files
from msft_trainer.data.output import write_json
from msft_trainer.experiment.recipe import DEFAULT_MODEL
from msft_trainer.models.parts import embedding_table
from msft_trainer.plan import TokenRows
from msft_trainer.plan.counts import core_rows
from msft_trainer.plan.embedders import Tfidf, WordEmbeddings
from msft_trainer.plan.encoder import mean_states
from msft_trainer.stats.contingency import explained_share
from msft_trainer.stats.kmeans import fit_centres, nearest_centres
from msft_trainer.text.phrases import Phrases, split_sentences

RESULTS = Path(__file__).parent / "results" / "screen_groupings.json"
ROWS = 1_000
CLUSTER_COUNTS = (None, 2, 4, 8)
CORE_SHARES = (1.0, 0.5, 0.25)


def training_sets() -> Iterator[tuple[str, pd.DataFrame]]:
    """Each set's rows, with its true cue in `cue` if it has one."""
    for name in (
        "emotion_author",
        "beer_occurrence",
        "emotion_word",
        "beer_correlation",
        "emotion_clean",
        "yelp_clean",
    ):
        frame = pd.read_csv(maze_files(name)["train"]).rename(columns={"style": "cue", "combine_flag": "cue"})
        yield (
            name,
            frame.assign(cue=frame["text"].map(Phrases(["honestly"]).found_in)) if name == "emotion_word" else frame,
        )
    yield "sst2", load("sst2")


def vectors(texts: list[str], tokenizer: Any, model: Any) -> Iterator[tuple[str, np.ndarray]]:
    def rows_of(texts: list[str]) -> TokenRows:
        return TokenRows.from_token_lists(tokenizer(texts, truncation=True)["input_ids"])

    rows, special = rows_of(texts), tokenizer.all_special_ids
    words = WordEmbeddings.fit(rows, embedding_table(model.get_input_embeddings()), special)
    yield "word embeddings", words.embed(rows)
    yield "tfidf", Tfidf.fit(rows, special).embed(rows)
    for layer in (2, 6):
        states = mean_states(model, rows, np.array(special), layer)
        yield f"layer {layer}", normalize(states - states.mean(axis=0))

    # A row is the set of topics that its sentences fall into.
    owners, sentences = zip(
        *((row, part) for row, text in enumerate(texts) for part in split_sentences(text)), strict=True
    )
    embedded = words.embed(rows_of(list(sentences)))
    topics = np.zeros((len(texts), 8))
    topics[owners, nearest_centres(embedded, fit_centres(embedded, 8, seed=0))[0]] = 1
    yield "sentence topics", normalize(topics - topics.mean(axis=0))


def screen(frame: pd.DataFrame, embedded: np.ndarray) -> Iterator[dict[str, Any]]:
    labels = pd.factorize(frame["label"])[0]
    for asked in CLUSTER_COUNTS:
        centres = fit_centres(embedded, asked, seed=0)
        clusters, margins = nearest_centres(embedded, centres)
        for share in CORE_SHARES:
            core = core_rows(clusters, margins, share)
            by_cue = pd.crosstab(clusters[core], frame["cue"][core].to_numpy()) if "cue" in frame else None
            yield {
                "clusters": asked or "elbow",
                "found": len(centres),
                "core_share": share,
                "label_information": round(explained_share(clusters[core], labels[core]), 3),
                "purity": None if by_cue is None else round(float(by_cue.max(axis=1).sum() / core.sum()), 3),
            }


def main() -> None:
    tokenizer, model = AutoTokenizer.from_pretrained(DEFAULT_MODEL), AutoModel.from_pretrained(DEFAULT_MODEL).eval()
    results = []
    for name, whole in training_sets():
        frame = whole.sample(ROWS, random_state=0)
        for kind, embedded in vectors(frame["text"].tolist(), tokenizer, model):
            results += [{"set": name, "vectors": kind, **figures} for figures in screen(frame, embedded)]
    table = pd.DataFrame(results)
    table["figure"] = table["purity"].fillna(table["label_information"])
    print("Purity where there is a cue, otherwise the share of the label that the groups explain:")
    print(table.pivot_table("figure", ["vectors", "clusters", "core_share"], "set", sort=False).to_string())
    columns = list(results[0])
    write_json(
        RESULTS, {"format_version": 1, "columns": columns, "rows": [list(row.values()) for row in results]}, indent=None
    )


if __name__ == "__main__":
    main()
