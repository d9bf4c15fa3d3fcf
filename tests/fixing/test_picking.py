import numpy as np
from auditing.conftest import WORDS

from msft_trainer.data.near_copies import near_copy_ids
from msft_trainer.labelling.picking import pick


def texts(rng, subjects, words=6):
    return [" ".join(rng.choice(WORDS[20 * subject : 20 * subject + 20], words)) for subject in subjects]


def test_the_picks_cover_every_subject_and_answer_and_their_weights_give_the_file_back():
    rng = np.random.default_rng(0)
    subjects, answers = rng.integers(5, size=1000), np.repeat([0, 1, 2], [900, 99, 1])
    rows, weights = pick(texts(rng, subjects), answers, 41, seed=0)
    assert (len(set(rows)), np.bincount(answers[rows]).tolist()) == (41, [30, 10, 1])
    np.testing.assert_allclose(np.bincount(answers[rows], weights) / 41, [0.9, 0.099, 0.001])
    assert np.bincount(subjects[rows]).min() >= 5
    assert (np.diff(answers[rows]) != 0).sum() > 8


def test_a_small_file_is_picked_whole():
    assert sorted(pick(["a", "b", "!"], np.array([0, 0, 3]), 100, seed=0)[0]) == [0, 1, 2]


def test_near_copies_share_a_number_and_others_do_not():
    long = texts(np.random.default_rng(0), [0, 0], words=80)
    rows = ["Good beer.", " good  BEER", "bad beer", long[0], f"{long[0]} thanks", long[1], "!!", "??", "'=1+1", "=1+1"]
    assert near_copy_ids([rows]).tolist() == [0, 0, 1, 2, 2, 3, 4, 5, 6, 6]


def test_rows_from_one_long_template_stay_apart():
    template = texts(np.random.default_rng(0), [0], words=80)[0]
    assert near_copy_ids([[f"{template} {word}" for word in WORDS]]).max() == len(WORDS) - 1
