"""The linear scan, for a few queries: one pass over the points per query, without an index."""

import numpy as np

from weka_ordinal.common.jit import kernel

_BATCH_SIZE = 1024
_IDENTITIES = {"sum": 0.0, "min": np.inf, "max": -np.inf}


def reduce_by_scanning(
    points: np.ndarray, values: np.ndarray, queries: np.ndarray, how: str, strict: bool, above: bool
) -> np.ndarray:
    """Reduce the values at or below, or `above`, each query. Codes are axis-major."""
    result = np.full((queries.shape[1], values.shape[1]), _IDENTITIES[how])
    columns = np.require(values.T, float, ["C", "W"])
    mask, sign = np.empty(_BATCH_SIZE, dtype=np.uint8), -1 if how == "min" else 1
    _scan_points(points, columns, queries, how == "sum", sign, strict, above, mask, result)
    return result


@kernel
def _scan_points(
    points: np.ndarray,
    columns: np.ndarray,
    queries: np.ndarray,
    is_sum: bool,
    sign: int,
    strict: bool,
    above: bool,
    mask: np.ndarray,
    result: np.ndarray,
) -> None:
    for start in range(0, points.shape[1], len(mask)):
        for query in range(len(result)):
            if not _mask_matches(points, start, queries[:, query], above, mask):
                continue
            for point in range(start, min(start + len(mask), points.shape[1])):
                if not mask[point - start]:
                    continue
                differs = not strict
                for axis in range(len(points) * strict):
                    differs |= points[axis, point] != queries[axis, query]
                for column in range(len(columns) * differs):
                    value = columns[column, point]
                    if is_sum:
                        result[query, column] += value
                    elif sign * value > sign * result[query, column]:
                        result[query, column] = value


@kernel
def _mask_matches(
    points: np.ndarray, start: int, query: np.ndarray, above: bool, mask: np.ndarray
) -> bool:
    """Set `mask` for the matching points from `start` on, and return whether any matches."""
    for i in range(len(mask)):
        mask[i] = 1
    for axis in range(len(points)):
        codes, limit = points[axis][start : start + len(mask)], query[axis]
        has_match = np.uint8(0)
        for i in range(len(codes)):
            mask[i] &= codes[i] >= limit if above else codes[i] <= limit
            has_match = np.uint8(has_match | mask[i])
        if not has_match:
            return False
    return True
