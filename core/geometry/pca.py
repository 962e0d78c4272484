"""Principal component analysis."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints

_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Components:
    """`scores` (n, k) of each example on each principal component, and their `variances` (k,)."""

    scores: Floats
    variances: Floats

    @property
    def shares(self) -> Floats:
        """The part (k,) of the total variance that each component explains."""
        shares: Floats = self.variances / self.variances.sum()
        return shares

    @property
    def deviations(self) -> Floats:
        return np.sqrt(self.variances)

    def first(self, count: int) -> "Components":
        return Components(self.scores[:, :count], self.variances[:count])

    def holding(self, energy: float) -> "Components":
        """The fewest that explain this share of the variance."""
        return self.first(int(np.searchsorted(self.shares.cumsum(), energy)) + 1)

    def axes(self, examples: Floats) -> Floats:
        """The unit direction (k, ...) of each component among the `examples` (n, ...).

        It is a regression on the scores, so it extends to columns that the analysis left out.
        """
        # Each component's scores sum to zero, so the mean drops out.
        weights = self.scores / (self.variances * (len(examples) - 1))
        return np.tensordot(weights.T.astype(examples.dtype), examples, 1)


def principal_components(examples: Floats, columns: Ints | None = None) -> Components:
    """Of `examples` (n, c, ...), or only some of their `columns`.

    Works on the smaller of the two Gram matrices, without a second copy of a large study.
    """
    count = len(examples)
    columns = np.arange(examples.shape[1]) if columns is None else columns

    def centred(chosen: Ints) -> Floats:
        block = examples[:, chosen].reshape(count, -1).astype(float)
        block -= block.mean(axis=0)
        return block

    if examples[0, columns].size < count:
        vectors, strengths, _ = np.linalg.svd(centred(columns), full_matrices=False)
        squares = strengths**2
    else:
        gram = np.zeros((count, count))
        for start in range(0, len(columns), _BLOCK):
            block = centred(columns[start : start + _BLOCK])
            gram += block @ block.T
        squares, vectors = (part[..., ::-1] for part in np.linalg.eigh(gram))
    variances = squares / max(count - 1, 1)
    above_rounding = variances > 1e-12
    scores = vectors[:, above_rounding] * np.sqrt(squares[above_rounding])
    # An eigenvector's sign is arbitrary: fix it, so that every machine gives the same scores.
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(scores.shape[1])])
    return Components(scores, variances[above_rounding])
