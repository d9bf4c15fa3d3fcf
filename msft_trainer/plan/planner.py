from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.kmeans import fit_centres
from msft_trainer.plan.config import RAW, PlanConfig
from msft_trainer.plan.counts import mark_excess, semantic_centroid
from msft_trainer.plan.embedders import Embedder, Raw, Tfidf, WordEmbeddings
from msft_trainer.plan.groups import DeclaredGroups, FoundClusters, GivenGroups, Grouping, ShortcutGroups
from msft_trainer.plan.plan import Plan
from msft_trainer.plan.token_rows import TokenRows
from msft_trainer.plan.words import typical_words
from msft_trainer.targets.base import Target, check_varied

SAMPLE_ROWS = 20_000


def make_plan(
    rows: TokenRows,
    config: PlanConfig,
    *,
    table: np.ndarray | None,
    target: Target,
    tokenizer: Any = None,
    special_ids: Sequence[int] = (),
    padding_id: int | None = None,
    group_values: np.ndarray | None = None,
    frozen_backbone: Callable[[], Any] | None = None,
    texts: Table | None = None,
) -> Plan:
    """Plan labelled `rows`, given the model's word embedding `table`, or None where sharding hides it.

    Centres are fitted on a seeded sample of at most `SAMPLE_ROWS` rows, and every row is then placed. `texts` are
    the rows as they were written, for a config that holds findings.
    """
    labels = rows.labels
    assert labels is not None
    check_varied(labels)
    if table is not None and rows.tokens.max(initial=0) >= len(table):
        raise UsageError(
            f"The rows hold token {rows.tokens.max()}, but the model has {len(table)} word embeddings. Use the "
            "model's own tokenizer, or call model.resize_token_embeddings(len(tokenizer))."
        )
    sampled = np.sort(np.random.default_rng(config.seed).permutation(len(rows))[:SAMPLE_ROWS])
    sample = rows.take(sampled)

    grouping: Grouping
    margins = np.zeros(len(rows), dtype=np.float32)
    if group_values is not None:
        if len(group_values) != len(rows):
            raise UsageError(f"groups has {len(group_values)} values for {len(rows)} training rows. Give one per row.")
        grouping = GivenGroups.fit(group_values, config.groups if isinstance(config.groups, str) else None)
        clusters = grouping.number(group_values)
    elif texts is not None:
        grouping, clusters, margins = ShortcutGroups.fit(texts, config.found, tokenizer)
    elif config.shortcuts is not None:
        grouping = DeclaredGroups.fit(rows, config.shortcuts, tokenizer)
        clusters = grouping.place(rows)
    else:
        embedder = _fit_embedder(config.embedder, sample, table, special_ids, padding_id, frozen_backbone)
        centres = fit_centres(embedder.embed(sample), config.num_clusters, config.seed)
        grouping = FoundClusters([str(number) for number in range(len(centres))], embedder, centres)
        clusters, margins = grouping.place(rows)

    return Plan(
        clusters=clusters,
        excess=mark_excess(clusters, target.strata(labels), config.missing_label, config.seed),
        centroid=np.empty(0, np.float32) if table is None else semantic_centroid(rows, clusters, table),
        labels=labels,
        label_names=target.names,
        typical_words=typical_words(sample, clusters[sampled], len(grouping.names), tokenizer),
        _margins=margins,
        _grouping=grouping,
        target=target,
    )


def _fit_embedder(
    name: str | None,
    sample: TokenRows,
    table: np.ndarray | None,
    special_ids: Sequence[int],
    padding_id: int | None,
    frozen_backbone: Callable[[], Any] | None,
) -> Embedder:
    if name == "encoder":
        from msft_trainer.plan.encoder import Encoder

        assert frozen_backbone is not None
        return Encoder.fit(sample, frozen_backbone(), special_ids)
    with threadpool_limits(1):
        if name == "tfidf":
            return Tfidf.fit(sample, special_ids)
        if table is None:
            raise UsageError(
                "The word embeddings are sharded by FSDP1 or ZeRO-3, so they cannot be clustered. Give the plan its "
                "groups or shortcuts, set embedder='tfidf', or use FSDP2 or ZeRO stage 2."
            )
        if name == RAW:
            return Raw.fit(sample, table, padding_id)
        return WordEmbeddings.fit(sample, table, special_ids)
