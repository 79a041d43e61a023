"""Logistic regression that starts from the rules, so that a few examples move it only a little."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from stanchion.review.answers.index import Array
from stanchion.review.cells.learnt import Linear
from stanchion.review.cells.terms import Vectors

_KEPT_TERMS = 1_500
_DECIMALS = 3
# Signals are stretched, so that the penalty on terms hardly touches their weights.
_STRETCH = 10
# Made on first use, since it knows only the libraries that are loaded by then.
_thread_pools = cache(ThreadpoolController)


class Prior(NamedTuple):
    """What a signal's weight is taken to be before any example: a mean and a standard deviation."""

    mean: float
    deviation: float


def untrained(priors: Sequence[Prior]) -> Linear:
    return Linear(signals=tuple(each.mean for each in priors))


class Regression:
    """Rows of signals and terms, to be fitted with any labels and weights. `variance` is that of a term's weight."""

    def __init__(
        self, priors: Sequence[Prior], signals: Array, vectors: Vectors | None = None, variance: float = 1
    ) -> None:
        # On use, as is scikit-learn: they take a second to import, and only training needs them.
        from scipy import sparse

        vectors = vectors or Vectors.of([()] * len(signals))
        self._terms, self._variance = vectors.terms, variance
        # scikit-learn has no priors but zero. So each becomes two made-up rows, one true and one false, that have
        # only its signal. Their weights put the likeliest weight at the mean, with the curvature of the deviation.
        means, deviations = np.array(priors).T
        sizes = 1 / np.maximum(np.abs(means), 1)
        chances = 1 / (1 + np.exp(-means * sizes))
        counts = 1 / (chances * (1 - chances) * (sizes * deviations) ** 2)
        self._made_up = np.concatenate([counts * chances, counts * (1 - chances)])
        dense = np.vstack([signals, np.diag(sizes), np.diag(sizes)]) * _STRETCH
        terms = sparse.coo_matrix((vectors.values, (vectors.rows, vectors.columns)), (len(dense), len(vectors.terms)))
        self._matrix = sparse.hstack([sparse.coo_matrix(dense), terms], format="csr", dtype=float)

    def fit(self, labels: Array, weights: Array | None = None) -> Linear:
        """A row with no weight is left out."""
        from sklearn.linear_model import LogisticRegression

        count = len(self._made_up) // 2
        labels = np.concatenate([labels, np.repeat([True, False], count)])
        weights = np.concatenate([np.ones(len(labels) - 2 * count) if weights is None else weights, self._made_up])
        used = weights > 0
        model = LogisticRegression(C=self._variance, solver="liblinear", fit_intercept=False, random_state=0)
        # BLAS's threads spin while they wait for each other, which on busy cores makes learning many times slower.
        with _thread_pools().limit(limits=1, user_api="blas"):
            model.fit(self._matrix[used], labels[used], weights[used])
        of_signals, of_terms = np.split(model.coef_[0], [count])
        of_terms = of_terms.round(_DECIMALS)
        having = np.flatnonzero(of_terms)
        kept = np.sort(having[np.argsort(-np.abs(of_terms[having]), kind="stable")[:_KEPT_TERMS]])
        return Linear(
            signals=(of_signals * _STRETCH).round(_DECIMALS).tolist(),
            terms=self._terms[kept].tolist(),
            weights=of_terms[kept].tolist(),
        )
