"""The line score's network on a batch of pages, with the gradients that training needs."""

import numpy as np
from scipy import sparse

from redpajama_spark.signals.line_score.features import WEIGHT
from redpajama_spark.signals.line_score.lanes import FLOOR, HALF, WIDTH
from redpajama_spark.text.jit import kernel

Weights = dict[str, np.ndarray]


class Pass:
    """One forward pass. Page p owns the rows of `features` from firsts[p] to firsts[p + 1]."""

    def __init__(self, weights: Weights, features: np.ndarray, firsts: np.ndarray) -> None:
        self._weights, self._features, self._firsts = weights, features, firsts
        self._page = page = np.repeat(np.arange(len(firsts) - 1), np.diff(firsts))
        sizes = features[:, WEIGHT]
        self._shares = sizes / np.add.reduceat(sizes, firsts[:-1])[page]
        rows = np.arange(len(page))
        self._mean = sparse.csr_array((self._shares, rows, firsts))
        self._sum = sparse.csr_array((np.ones_like(sizes), rows, firsts))
        now = np.maximum(features @ weights["entry"] + weights["entry_bias"], FLOOR)
        self._layers = []
        for layer in range(len(weights["bias"])):
            gates = now @ weights["gate"][layer] + weights["gate_bias"][layer]
            memories, means = np.zeros_like(now), self._mean @ now
            _remember(now, gates, firsts, memories)
            self._layers.append((now, gates, memories, means))
            now = now @ weights["own"][layer]
            now += memories @ weights["memory"][layer]
            now += (means @ weights["page"][layer] + weights["bias"][layer])[page]
            np.maximum(now, FLOOR, out=now)
        self._last = now
        self.log_odds = now @ weights["exit"][:WIDTH] + weights["exit"][WIDTH]

    def gradients(self, of_log_odds: np.ndarray) -> tuple[Weights, np.ndarray]:
        """Return the loss's gradients for the weights and the features."""
        weights = self._weights
        out = {name: np.zeros_like(value) for name, value in weights.items()}
        out["exit"][:] = *(of_log_odds @ self._last), of_log_odds.sum()
        slope = np.outer(of_log_odds, weights["exit"][:WIDTH]) * (self._last > FLOOR)
        for layer, (now, gates, memories, means) in reversed(list(enumerate(self._layers))):
            by_page = self._sum @ slope
            out["own"][layer], out["memory"][layer] = now.T @ slope, memories.T @ slope
            out["page"][layer], out["bias"][layer] = means.T @ by_page, by_page.sum(0)
            of_memories = slope @ weights["memory"][layer].T
            slope = slope @ weights["own"][layer].T
            slope += self._mean.T @ (by_page @ weights["page"][layer].T)
            of_gates = np.zeros_like(now)
            _remember_back(now, gates, memories, self._firsts, of_memories, slope, of_gates)
            out["gate"][layer] = now.T @ of_gates
            out["gate_bias"][layer] = (self._sum @ of_gates).sum(0)
            slope += of_gates @ weights["gate"][layer].T
            slope *= now > FLOOR
        out["entry"], out["entry_bias"] = self._features.T @ slope, (self._sum @ slope).sum(0)
        return out, slope @ weights["entry"].T


@kernel
def _remember(now, gates, firsts, out):
    for page in range(len(firsts) - 1):
        for step in range(firsts[page + 1] - firsts[page] - 1):
            for low, way, row in (
                (0, 1, firsts[page] + step),
                (HALF, -1, firsts[page + 1] - 1 - step),
            ):
                for lane in range(low, low + HALF):
                    gate = 0.5 + 0.5 * gates[row, lane] / (1 + abs(gates[row, lane]))
                    out[row + way, lane] = out[row, lane] + gate * (now[row, lane] - out[row, lane])


@kernel
def _remember_back(now, gates, memories, firsts, of_memories, of_now, of_gates):
    for page in range(len(firsts) - 1):
        for step in range(firsts[page + 1] - firsts[page] - 2, -1, -1):
            for low, way, row in (
                (0, 1, firsts[page] + step),
                (HALF, -1, firsts[page + 1] - 1 - step),
            ):
                for lane in range(low, low + HALF):
                    inverse = 1 / (1 + abs(gates[row, lane]))
                    gate, slope = (
                        0.5 + 0.5 * gates[row, lane] * inverse,
                        of_memories[row + way, lane],
                    )
                    slope = slope if abs(slope) > 1e-20 else 0  # Subnormal numbers are slow.
                    of_memories[row, lane] += slope * (1 - gate)
                    of_now[row, lane] += slope * gate
                    change = now[row, lane] - memories[row, lane]
                    of_gates[row, lane] = slope * change * 0.5 * inverse * inverse
