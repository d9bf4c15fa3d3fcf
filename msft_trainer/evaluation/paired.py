"""Tests of whether the two sides of pairs differ. Each takes the differences, with one row for each cluster of pairs.

They are score tests whose variance comes from the differences themselves, as in McNemar's test.
"""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc


def paired_feature_p_values(differences: sparse.csr_array) -> np.ndarray:
    """Returns, for each column, the chance of so one-sided a sum if each difference were as likely to go either way."""
    sums = differences.sum(axis=0)
    variances = differences.power(2).sum(axis=0)
    return chdtrc(1, sums**2 / np.maximum(variances, 1e-12))


def paired_groups_p_value(differences: sparse.csr_array) -> float:
    """Returns that chance for all the columns at once."""
    sums = differences.sum(axis=0)
    variances, axes = np.linalg.eigh((differences.T @ differences).toarray())
    varies = variances > 1e-6
    if not varies.any():
        return 1.0
    statistic = np.sum((sums @ axes[:, varies]) ** 2 / variances[varies])
    return float(chdtrc(varies.sum(), statistic))
