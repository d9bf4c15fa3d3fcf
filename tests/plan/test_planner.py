import json

import numpy as np
import pytest
import tiny
from sklearn.metrics import adjusted_rand_score

from msft_trainer import Plan, PlanConfig
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.contingency import explained_share
from msft_trainer.evaluation.kmeans import elbow, fit_centres
from msft_trainer.models.parts import embedding_table, frozen_backbone
from msft_trainer.plan import TokenRows, make_plan, planner, token_rows
from msft_trainer.plan.counts import core_rows, mark_excess
from msft_trainer.plan.dataset_rows import read_column, read_rows
from msft_trainer.plan.embedders import Raw
from msft_trainer.targets import SingleLabel

GROUPINGS = [
    PlanConfig(),
    PlanConfig(embedder="tfidf"),
    PlanConfig(embedder="raw"),
    PlanConfig(embedder="encoder", num_clusters=3),
    PlanConfig(groups="style"),
    PlanConfig(shortcuts=["honestly"]),
]


def plan_of(data, config, **model_options):
    net, tok = tiny.model(**model_options), tiny.tokenizer()
    rows = read_rows(data)
    rows.labels = np.array([row["label"] for row in data])
    return make_plan(
        rows,
        config,
        table=embedding_table(net.get_input_embeddings()),
        target=SingleLabel(["no", "yes"]),
        tokenizer=tok,
        special_ids=tok.all_special_ids,
        group_values=read_column(data, config.groups) if config.groups else None,
        frozen_backbone=lambda: frozen_backbone(net),
    )


def test_centroid_is_the_unweighted_mean_of_the_cluster_means():
    rows = TokenRows.from_token_lists([[0, 1], [1], [1, 1, 2, 2], [2]])
    rows.labels = np.array([0, 1, 0, 1])
    table = np.array([[0.0, 0.0], [2.0, 0.0], [0.0, 6.0]], dtype=np.float32)
    plan = make_plan(rows, PlanConfig(), table=table, target=SingleLabel("ab"), group_values=np.array(list("xxxy")))
    # x holds the rows (1, 0), (2, 0) and (1, 3); y holds (0, 6).
    np.testing.assert_allclose(plan.centroid, [(4 / 3 + 0) / 2, (1 + 6) / 2], rtol=1e-6)


@pytest.mark.parametrize("missing_label", ["excess", "ignore"])
def test_every_cluster_keeps_as_many_rows_of_each_label(missing_label):
    for seed in range(60):
        generator = np.random.default_rng(seed)
        size = generator.integers(5, 120)
        clusters = generator.integers(generator.integers(1, 7), size=size)
        labels = generator.choice(4, size, p=generator.dirichlet(np.ones(4)))
        excess = mark_excess(clusters, labels, missing_label, seed)
        for cluster in set(clusters):
            inside = clusters == cluster
            counted = set(labels if missing_label == "excess" else labels[inside])
            rarest = min(np.sum(inside & (labels == label)) for label in counted)
            assert {np.sum(inside & (labels == label) & ~excess) for label in counted} == {rarest}


def test_the_seed_alone_chooses_the_excess_rows():
    clusters, labels = np.zeros(50, int), np.arange(50) < 10
    first, again, other = (mark_excess(clusters, labels, "excess", seed).tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("count", [2, 3, 5, 8])
def test_the_elbow_finds_separate_blobs(count):
    generator = np.random.default_rng(count)
    vectors = np.eye(10)[np.arange(200) % count] + generator.normal(scale=0.03, size=(200, 10))
    assert len(fit_centres(vectors, None, seed=0)) == count


def test_elbow_by_hand():
    assert elbow([100, 60, 20, 15, 10]) == 3  # 17.5, 35 and 17.5 below the line
    assert (elbow([0.0]), elbow([4.0, 0.0])) == (1, 2)


@pytest.mark.parametrize("embedder", ["word_embeddings", "tfidf"])
@pytest.mark.parametrize("hidden_size", [16, 96])
def test_clusters_follow_the_style_and_name_its_words(embedder, hidden_size):
    data = tiny.dataset(64)
    plan = plan_of(data, PlanConfig(num_clusters=2, embedder=embedder), hidden_size=hidden_size)
    assert adjusted_rand_score(list(data["style"]), plan.clusters) == 1
    old = plan.clusters[list(data["style"]).index("old")]
    assert set(plan.typical_words[old][:4]) == set(tiny.STYLES[0])


def test_raw_vectors_are_as_far_apart_as_the_means_of_the_padded_rows():
    table = np.array([[1.0, 1.0], [4.0, 1.0], [1.0, 5.0]], dtype=np.float32)
    rows = read_rows([{"input_ids": tokens} for tokens in ([1, 1], [1], [2, 2])])
    vectors = Raw.fit(rows, table, padding_id=0).embed(rows)  # The means are (4, 1), (2.5, 1) and (1, 5).
    assert np.linalg.norm(vectors[1:] - vectors[0], axis=1) == pytest.approx([1.5, 5])


def test_clusters_do_not_follow_length():
    tok = tiny.tokenizer()
    data = [{**tok(f"{word} " * n), "label": n % 2} for word in ("thou", "dude") for n in (1, 2, 30, 31)]
    assert adjusted_rand_score([0] * 4 + [1] * 4, plan_of(data, PlanConfig()).clusters) == 1


def test_rows_beyond_the_sample_and_the_first_chunk_are_placed(monkeypatch):
    data = tiny.dataset(64)
    whole = plan_of(data, PlanConfig(num_clusters=2))
    monkeypatch.setattr(planner, "SAMPLE_ROWS", 24)
    monkeypatch.setattr(token_rows, "CHUNK_ROWS", 7)
    sampled = plan_of(data, PlanConfig(num_clusters=2))
    assert adjusted_rand_score(whole.clusters, sampled.clusters) == 1
    np.testing.assert_allclose(sampled.centroid, whole.centroid, atol=1e-6)


def test_table():
    tok = tiny.tokenizer()
    rows = [("thou beer", 0, "old")] * 3 + [("thou hark beer", 1, "old"), ("yo beer", 1, "new"), ("yo beer", 1, "new")]
    data = [{**tok(text), "label": label, "style": style} for text, label, style in rows]
    assert repr(plan_of(data, PlanConfig(groups="style"))).splitlines() == [
        "cluster  size  no  yes  excess  typical words",
        "new         2   0    2    100%  yo",
        "old         4   3    1     50%  thou, hark",
        "all         6   3    3     67%",
    ]


@pytest.mark.parametrize("config", GROUPINGS, ids=range(len(GROUPINGS)))
def test_a_saved_plan_is_whole_and_places_new_rows_alike(config, tmp_path):
    data, new = tiny.dataset(), tiny.dataset(seed=1).remove_columns("label")
    plan = plan_of(data, config)
    plan.save(tmp_path)
    loaded = Plan.load(tmp_path)
    assert repr(loaded) == repr(plan)
    for name in ("clusters", "excess", "centroid", "labels", "_margins"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(plan, name))
    assert loaded.assign(data).tolist() == plan.clusters.tolist()
    assert loaded.assign(new.to_list()).tolist() == plan.assign(new).tolist()
    assert len(set(plan.assign(new))) > 1
    assert {path.suffix for path in tmp_path.rglob("*.*")} == {".json", ".safetensors"}


def test_an_unseen_group_value_is_minus_one():
    plan = plan_of(tiny.dataset(), PlanConfig(groups="style"))
    assert plan.assign([{"style": "old"}, {"style": "future"}, {"style": " new"}]).tolist() == [1, -1, 0]


def test_each_common_phrase_is_a_group_and_rare_ones_share_one():
    tok = tiny.tokenizer()
    texts = ["honestly good"] * 20 + ["yo bad"] * 20 + ["hark good", "verily bad", "beer"]
    data = [{**tok(text), "label": int("good" in text)} for text in texts]
    plan = plan_of(data, PlanConfig(shortcuts=["Honestly", "yo", "hark", "verily"]))
    assert plan.cluster_names == ["(no shortcut)", "Honestly", "yo", "(rare shortcuts)"]
    assert plan.clusters.tolist() == [1] * 20 + [2] * 20 + [3, 3, 0]


@pytest.mark.parametrize("name", ["plan.json", "plan.safetensors"])
def test_a_damaged_or_missing_file_is_named(name, tmp_path):
    plan_of(tiny.dataset(), PlanConfig(num_clusters=2)).save(tmp_path)
    path = tmp_path / "msft_plan" / name
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(UsageError, match="missing or damaged"):
        Plan.load(tmp_path)
    path.unlink()
    with pytest.raises(UsageError, match="missing or damaged"):
        Plan.load(tmp_path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "msft_plan").mkdir()
    (tmp_path / "msft_plan" / "plan.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UsageError, match="Upgrade"):
        Plan.load(tmp_path)


def test_core_rows_are_each_clusters_widest_margins():
    clusters, margins = np.array([0, 0, 0, 0, 1, 1]), np.array([0.1, 0.4, 0.3, 0.2, 0.02, 0.01])
    assert core_rows(clusters, margins, 0.5).tolist() == [False, True, True, False, True, False]
    assert core_rows(clusters, margins, 1.0).all()


def test_label_information_runs_from_nothing_to_everything():
    assert explained_share(np.repeat([0, 1], [10, 14]), np.arange(24) % 2) == pytest.approx(0)
    assert explained_share(*[np.repeat([0, 1], [5, 7])] * 2) == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_clusters": 0}, "at least 1"),
        ({"num_clusters": 2.5}, "whole number"),
        ({"embedder": "bert"}, "word_embeddings, raw, tfidf, encoder"),
        ({"missing_label": "skip"}, "excess, ignore"),
        ({"num_clusters": 2, "groups": "source"}, "only one"),
        ({"shortcuts": [" "]}, "needs the words"),
    ],
)
def test_the_config_checks_itself(options, message):
    with pytest.raises(UsageError, match=message):
        PlanConfig(**options)
