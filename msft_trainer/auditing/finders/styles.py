"""Styles and topics of whole rows: the plan's clusters, on TF-IDF vectors so that no model is needed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.auditing.word_model import recall_without
from msft_trainer.plan.embedders import Tfidf
from msft_trainer.plan.kmeans import fit_centres, nearest_centres
from msft_trainer.plan.token_rows import TokenRows
from msft_trainer.shortcuts import Style
from msft_trainer.stats.contingency import crosstab, most_telling_group
from msft_trainer.text.phrases import Phrases, quoted

_SAMPLE_ROWS = 4_000
_MIN_ROWS = 20
_MIN_WORDS, _WORDS = 4, 10
_TYPICAL_Z = 4
_DISTINCT_RECALL = 0.8
_WORTH_MORE_CLUSTERS = 1.25


@dataclass
class Clustering:
    clusters: np.ndarray
    words: list[list[str]]
    word_scores: np.ndarray
    """How sharply its words mark each cluster."""
    points: np.ndarray
    """Each row on the two principal axes."""
    p_value: float


def cluster_rows(evidence: Evidence) -> Clustering | None:
    """Two clusters, or the elbow's number where those tell clearly more about the label."""
    sampled = np.sort(evidence.rng().permutation(np.flatnonzero(evidence.counted))[:_SAMPLE_ROWS])
    if len(sampled) < _MIN_ROWS:
        return None
    rows = _token_rows(evidence)
    with threadpool_limits(1):
        vectors = Tfidf.fit(rows.take(sampled), []).embed(rows)
    coarse = fine = nearest_centres(vectors, centres := fit_centres(vectors[sampled], None, evidence.seed))[0]
    if len(centres) < 2:
        return None
    if len(centres) > 2:
        coarse = nearest_centres(vectors, fit_centres(vectors[sampled], 2, evidence.seed))[0]
    clusters = fine if evidence.information(fine) > _WORTH_MORE_CLUSTERS * evidence.information(coarse) else coarse
    axes = np.linalg.svd(vectors[sampled] - vectors[sampled].mean(axis=0), full_matrices=False)[2][:2]
    words, scores = _typical_words(evidence, clusters)
    return Clustering(clusters, words, scores, vectors @ axes.T, evidence.adjusted(evidence.test_groups(clusters), 2))


def find(evidence: Evidence, clustering: Clustering | None) -> Iterator[Cue]:
    if clustering is None or clustering.p_value >= FALSE_ALARM_RATE:
        return
    # A cluster that one or two words make is no style, and the search for wording names it better.
    if max(map(len, clustering.words)) < _MIN_WORDS:
        return
    if len(clustering.words) == 2:  # Either one splits the rows alike, so name the one that has words of its own.
        marked = int(clustering.word_scores.argmax())
    else:
        marked = most_telling_group(crosstab(clustering.clusters, evidence.labels))
    words, text_column = clustering.words[marked], evidence.text_columns[0]
    own_words = [evidence.vocabulary.ids[word] for typical in clustering.words for word in typical]
    yield Cue(
        kind="style",
        title=f"A style or topic, marked by {quoted(words[:5], 5) or 'its punctuation'}",
        words=words,
        groups=clustering.clusters,
        p_value=clustering.p_value,
        group_names=cluster_names(clustering),
        marked=marked,
        own_words=own_words,
        is_distinct=recall_without(evidence, own_words, clustering.clusters == marked) >= _DISTINCT_RECALL,
        text_column=text_column,
        as_shortcut=lambda: Style.fit(text_column.texts, clustering.clusters == marked, evidence.labels),
        locate=lambda row: Phrases(words).spans(text_column.texts[row]),
    )


def cluster_names(clustering: Clustering) -> list[str]:
    return [f"cluster {number}: {', '.join(words[:4])}".rstrip(": ") for number, words in enumerate(clustering.words)]


def _token_rows(evidence: Evidence) -> TokenRows:
    rows = np.concatenate([text_column.token_rows for text_column in evidence.text_columns])
    tokens = np.concatenate([text_column.tokens for text_column in evidence.text_columns])
    return TokenRows.from_lengths(tokens[np.argsort(rows, kind="stable")], np.bincount(rows, minlength=len(evidence)))


def _typical_words(evidence: Evidence, clusters: np.ndarray) -> tuple[list[list[str]], np.ndarray]:
    """Per cluster, the words that are commonest in it against elsewhere, by their share of the divergence."""
    everywhere = evidence.words.sum(axis=0)
    words, sharpness = [], []
    for cluster in range(clusters.max() + 1):
        inside = clusters == cluster
        held = evidence.words.T @ inside.astype(np.float32)
        share, elsewhere = held / max(inside.sum(), 1), (everywhere - held + 1) / ((~inside).sum() + 1)
        chance = everywhere * inside.mean()
        is_typical = held - chance > _TYPICAL_Z * np.sqrt(
            chance * (1 - inside.mean()) * (1 - everywhere / len(evidence))
        )
        scores = share * np.log(np.maximum(share / elsewhere, 1)) * is_typical
        best = [token for token in np.argsort(-scores, kind="stable")[:_WORDS] if scores[token] > 0]
        words.append([evidence.vocabulary.tokens[token] for token in best])
        sharpness.append(scores[best].sum())
    return words, np.array(sharpness)
