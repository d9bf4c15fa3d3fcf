import math

import numpy as np
import pytest

from msft_trainer.evaluation import contingency

TABLE = np.array([[30, 10], [10, 30]])
G = 2 * (60 * math.log(1.5) + 20 * math.log(0.5))


def test_measures_of_a_table():
    assert contingency.g_statistic(TABLE) == pytest.approx(G)
    assert contingency.information(TABLE) == pytest.approx((G - 1) / 160)
    # Pearson's statistic, 20, is the smaller here.
    assert contingency.p_values(TABLE) == pytest.approx(math.erfc(math.sqrt(20 / 2)))
    assert contingency.leading_axis(TABLE)[2] == pytest.approx(0.5)
    assert contingency.p_values(np.array([[5, 5], [0, 0]])) == 1


def test_one_row_of_a_rare_label_is_not_strong_evidence():
    # The exact chance is 5 in 10,000. Pearson's statistic alone would claim less than 1e-300.
    assert contingency.p_values(np.array([[4, 1], [9_995, 0]])) > 5e-5


def test_information_given_a_copy_is_nil():
    labels, cue = np.repeat([0, 0, 1, 1], [30, 10, 10, 30]), np.repeat([0, 1, 0, 1], [30, 10, 10, 30])
    assert contingency.conditional_information(cue, labels, given=cue) == (0, 1)
    assert contingency.conditional_information(cue, labels, given=cue * 0)[0] == pytest.approx((G - 1) / 160)
