"""The papers' rank tests, with the choices that R's wilcox.test makes."""

import numpy as np
lazy from scipy.stats import mannwhitneyu, wilcoxon

EXACT_BELOW = 50  # Larger samples, and those with ties, take the normal approximation.


def signed_rank_p(differences: np.ndarray) -> np.ndarray:
    """Return, for each row, Wilcoxon's one-sided p-value that the differences lie below zero.

    A row of zeros gives NaN.
    """
    row_count, sample_size = differences.shape
    sizes = np.sort(np.abs(differences), axis=1)
    no_ties_or_zeros = (np.diff(sizes, axis=1, prepend=0) > 0).all(axis=1)
    exact = no_ties_or_zeros & (sample_size < EXACT_BELOW)
    asymptotic = ~exact & differences.any(axis=1)
    p_values = np.full(row_count, np.nan)
    for method, rows in {"exact": exact, "asymptotic": asymptotic}.items():
        if rows.any():
            result = wilcoxon(
                differences[rows], axis=1, alternative="less", method=method, correction=True
            )
            p_values[rows] = result.pvalue
    return p_values


def rank_sum_p(first: np.ndarray, second: np.ndarray) -> float:
    """Return the two-sided p-value of the Mann-Whitney test on two samples."""
    pooled = np.append(first, second)
    no_ties = len(np.unique(pooled)) == len(pooled)
    is_small = max(len(first), len(second)) < EXACT_BELOW
    method = "exact" if no_ties and is_small else "asymptotic"
    return float(mannwhitneyu(first, second, method=method).pvalue)
