"""LabelRanker's tau and size on the larger datasets, against pairwise LightGBM on calhousing.

    python scripts/benchmarks/ranking_large.py [FILE ...]

A random 70% of each dataset trains. Each FILE is a further dataset, on which the peer runs too.
"""

import pickle
import sys
import warnings

import numpy as np
from lightgbm import LGBMClassifier

import weka_ordinal as wo
from weka_ordinal.data.loading.bundled import RANKING_DATASETS

PEER = wo.PairwiseRanker(LGBMClassifier(verbose=-1))


def measure_megabytes(model):
    return len(pickle.dumps(model)) / 1e6


def benchmark_dataset(source, with_peer):
    data = wo.load_rankings(source)
    train, test = np.split(np.random.default_rng(0).permutation(len(data)), [int(0.7 * len(data))])
    models = [wo.LabelRanker(), PEER][: 1 + with_peer]
    fitted = [model.fit(data.X.iloc[train], data.Y[train]) for model in models]
    taus = (f"{model.score(data.X.iloc[test], data.Y[test]):9.3f}" for model in fitted)
    print(f"{data.name:12}{len(data):7,}{measure_megabytes(fitted[0]):6.1f}", *taus, flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("Target on calhousing: a tau of at least .465, in at most 20 MB")
    print(f"{'Dataset':12}{'Rows':>7}{'MB':>6}{'Ours':>10}{'LightGBM':>10}")
    for source in [*sys.argv[1:], *list(RANKING_DATASETS)[10:]]:
        benchmark_dataset(source, with_peer=source in ("calhousing", *sys.argv[1:]))
    wide = wo.make_rankings(1000, n_labels=50, noise=0.1, random_state=0)
    print(f"1,000 rows of 50 labels: {measure_megabytes(wo.LabelRanker().fit(wide)):.1f} MB")
