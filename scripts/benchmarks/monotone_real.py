"""MonotoneClassifier's error and fit time on real ordinal datasets, against untuned peers.

python scripts/benchmarks/monotone_real.py FILE.csv ...

Each file has its class, numbered from 0, in a last column called "class". Under 2,500 rows the
error is pooled over five folds; otherwise 70% of the rows train. Constrained LightGBM gets the
directions that MonotoneClassifier learned, at no cost in time. All run on one thread.
"""

import os
import sys
import time
import warnings
from pathlib import Path

os.environ["NUMBA_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from monotone_peers import BoundaryLightGBM, RefittedLightGBM, make_forest
from sklearn.model_selection import KFold

import weka_ordinal as wo

MAIN_PEER = "constrained LightGBM"


def read_dataset(path, target="class"):
    X = pd.read_csv(path)
    y = X.pop(target).to_numpy()
    return X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category")), y


def make_splits(rows):
    if rows < 2500:
        return KFold(5, shuffle=True, random_state=0).split(np.arange(rows))
    return [np.split(np.random.default_rng(0).permutation(rows), [int(0.7 * rows)])]


def iter_learners():
    """Yield the learners lazily, since the second needs the first one's fitted directions."""
    yield "monotone", (ours := wo.MonotoneClassifier())
    yield MAIN_PEER, BoundaryLightGBM(ours.directions_)
    yield "unconstrained LightGBM", BoundaryLightGBM()
    yield "slow LightGBM", RefittedLightGBM()
    yield "forest", make_forest()
    yield "cumulative link", wo.CumulativeLink()


def evaluate_file(path):
    (X, y), records = read_dataset(path), []
    for train, test in make_splits(len(y)):
        for name, learner in iter_learners():
            start = time.process_time()
            learner.fit(X.iloc[train], y[train])
            seconds = time.process_time() - start
            records.append(
                (name, seconds, abs(learner.predict(X.iloc[test]) - y[test]).sum(), len(test))
            )
    runs = pd.DataFrame(records, columns=["name", "seconds", "error", "rows"]).groupby(
        "name", sort=False
    )
    return runs["error"].sum() / runs["rows"].sum(), runs["seconds"].mean()


def main(paths):
    X, y = read_dataset(paths[0])
    wo.MonotoneClassifier().fit(X[::10], y[::10])  # warm-up: exclude compilation from the times
    names = [path.stem for path in paths]
    errors, seconds = (
        pd.DataFrame(part, names) for part in zip(*map(evaluate_file, paths), strict=True)
    )
    errors.loc["mean"] = mean = errors.mean()
    print(f"Mean absolute error\n{errors.round(4).to_string()}")
    peer = mean.drop("monotone").idxmin()
    print(f"Against the best single peer, {peer}: {mean['monotone'] / mean[peer] - 1:+.1%}\n")
    seconds = seconds[["monotone", MAIN_PEER]].copy()
    seconds.loc["all"] = seconds.sum()
    seconds["ratio"] = seconds["monotone"] / seconds[MAIN_PEER]
    print(f"Seconds per fit (target: a ratio under 1 in total)\n{seconds.round(3)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main([Path(name) for name in sys.argv[1:]] or sys.exit(__doc__))
