import numpy as np
import pytest

from msft_trainer.evaluation.sampling import inclusion_chances, round_factors
from msft_trainer.labelling.picking import interest_for_learning, interest_for_proof, pick, spread_order


def test_chances_follow_the_sizes_and_never_pass_one():
    assert inclusion_chances(np.array([100, 1, 1, 2.0]), 3) == pytest.approx([1, 0.5, 0.5, 1])
    assert inclusion_chances(np.array([5, 1.0]), 7).tolist() == [1, 1]


def test_each_row_is_drawn_as_often_as_its_chance_says():
    rng = np.random.default_rng(0)
    weights, interest, drawn = np.array([50, *[1.0] * 19]), rng.random(20) + 0.2, np.zeros(20)
    for _ in range(2_000):
        rows, _ = pick(weights, interest, np.arange(20), 5, rng)
        drawn[rows] += 1
    assert drawn / 2_000 == pytest.approx(inclusion_chances(weights * interest, 5), abs=0.035)


def test_a_likely_rare_label_is_drawn_more_often_and_every_row_has_a_chance():
    is_rare = np.arange(1_000) < 20
    chances = inclusion_chances(interest_for_learning(np.eye(2)[1 * is_rare], np.ones(1_000)), 50)
    assert chances[is_rare].sum() == pytest.approx(50 * (0.02 / 3 + 1 / 3))
    assert chances.min() > 0.03


def test_a_proof_draws_mostly_where_the_models_disagree():
    disagree = np.arange(1_000) < 100
    assert inclusion_chances(interest_for_proof(disagree, np.ones(1_000)), 50)[disagree].sum() == pytest.approx(45)


def test_the_picks_reach_every_kind_of_text():
    texts = [f"{topic} {topic}s" for topic in ("cat", "dog", "eel", "fox") for _ in range(50)]
    order = spread_order(texts, np.zeros(200, dtype=int), 8, seed=0)
    rows, _ = pick(np.ones(200), np.ones(200), order, 8, np.random.default_rng(0))
    assert np.bincount(rows // 50).tolist() == [2, 2, 2, 2]


def test_the_weights_of_two_rounds_add_up_to_the_log():
    """Ten rows of a hundred are drawn, and then 45 of the other ninety."""
    first, second = round_factors([np.ones(10), np.ones(45)], [np.full(10, 0.1), np.full(45, 0.5)])
    assert (first.sum() + second.sum(), first[0], second[0]) == pytest.approx((100, 20 / 11, 20 / 11))
