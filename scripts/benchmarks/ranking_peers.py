"""NeighborsRanker and TreeRanker against their scikit-lr counterparts: tau, tau_x and speed.

It needs an environment that has both packages. scikit-lr 0.3 is built for scikit-learn 1.9, so
install that version there. Both sides get the same rows, standardised columns and one thread.
"""

import os

os.environ.update(NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import time
import warnings

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler
from sklr.neighbors import KNeighborsLabelRanker, KNeighborsPartialLabelRanker
from sklr.tree import DecisionTreeLabelRanker, DecisionTreePartialLabelRanker

import weka_ordinal as wo
from weka_ordinal.data.loading.bundled import RANKING_DATASETS

DATASETS = list(RANKING_DATASETS)[:10]
MALLOWS = KNeighborsLabelRanker(20, weights="dudani")
LUCE = KNeighborsLabelRanker(20, weights="dudani", model="plackett_luce")
TREE = DecisionTreeLabelRanker(random_state=0)


def iter_folds(data, deleted=0.0):
    """Yield training rows with the fraction `deleted` of labels removed, and complete test rows."""
    X, rng = data.X.to_numpy(float), np.random.default_rng(0)
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        Y = np.where(rng.random(data.Y[train].shape) < deleted, np.nan, data.Y[train])
        Y, usable = rankdata(Y, "dense", axis=1, nan_policy="omit"), np.isfinite(Y).sum(axis=1) > 1
        scaled = StandardScaler().fit(X[train]).transform(X)
        yield scaled[train][usable], Y[usable], scaled[test], data.Y[test]


def compute_mean_score(model, splits, score=wo.kendall_tau):
    return np.mean([score(true, model.fit(X, Y).predict(new)) for X, Y, new, true in splits])


def benchmark_quality():
    models = {
        "Mallows neighbours": wo.NeighborsRanker(),
        "  with 20 neighbours": wo.NeighborsRanker(20),
        "  scikit-lr, with 20": MALLOWS,
        "Plackett-Luce neighbours": wo.NeighborsRanker(model="plackett-luce"),
        "  with 20 neighbours ": wo.NeighborsRanker(20, model="plackett-luce"),
        "  scikit-lr, with 20 ": LUCE,
        "One tree": wo.TreeRanker(),
        "  scikit-lr": TREE,
        "Forest of 30": wo.TreeRanker(30),
        "Linear Plackett-Luce": wo.PlackettLuceRanker(),
    }
    table = {}
    for deleted in (0, 0.3, 0.6):
        splits = [fold for name in DATASETS for fold in iter_folds(wo.load_rankings(name), deleted)]
        table[f"{deleted:.0%}"] = {
            name: compute_mean_score(m, splits) for name, m in models.items()
        }
    print("Mean tau on ten datasets, by training labels deleted (target: no lower than scikit-lr)")
    print(pd.DataFrame(table).round(3).to_string(), flush=True)


def benchmark_ties():
    datasets = (
        wo.make_rankings(600, 4, noise=0.1, ties=0.4, random_state=seed) for seed in range(3)
    )
    splits = [fold for data in datasets for fold in iter_folds(data)]
    models = {
        "neighbours": wo.NeighborsRanker(ties=True),
        "scikit-lr's": KNeighborsPartialLabelRanker(20, weights="dudani"),
        "tree": wo.TreeRanker(ties=True),
        "scikit-lr's ": DecisionTreePartialLabelRanker(random_state=0),
        "LabelRanker": wo.LabelRanker(ties=True),
        "without ties=True": wo.LabelRanker(),
    }
    scores = (
        f"{name.strip()} {compute_mean_score(m, splits, wo.tau_x):.3f}"
        for name, m in models.items()
    )
    print("Mean tau_x on generated datasets with ties:", ", ".join(scores), flush=True)


def benchmark_speed():
    X, Y, new, _ = next(iter_folds(wo.load_rankings("pendigits")))

    def measure_seconds(model, repeats):
        times = []
        for _ in range(repeats):
            start = time.process_time()
            model.fit(X, Y).predict(new)
            times.append(time.process_time() - start)
        return min(times)

    print("Fit on four fifths of pendigits, and predict the rest (target: 2× faster)")
    for name, ours, peer, repeats in [
        ("Mallows, 20 neighbours", wo.NeighborsRanker(20), MALLOWS, 5),
        ("Mallows, choosing the number", wo.NeighborsRanker(), MALLOWS, 5),
        ("Plackett-Luce, 20 neighbours", wo.NeighborsRanker(20, model="plackett-luce"), LUCE, 1),
        ("One tree", wo.TreeRanker(), TREE, 1),
    ]:
        our_seconds, peer_seconds = measure_seconds(ours, 5), measure_seconds(peer, repeats)
        print(
            f"  {name}: {our_seconds:.3f} s, scikit-lr {peer_seconds:.3f} s, "
            f"{peer_seconds / our_seconds:.1f}×",
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    benchmark_speed()
    benchmark_ties()
    benchmark_quality()
