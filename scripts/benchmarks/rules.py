"""The rules against ruleLearn, their vote against MonotoneClassifier, and their growth.

python scripts/benchmarks/rules.py [speed] [quality] [large] [--study DIRECTORY]

`benchmark_speed` needs ruleLearn 0.25 and its libraries on the class path in RULELEARN_CLASSPATH.
DIRECTORY holds NAME.arff for the five datasets, in place of the bundled copies.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from measures import measure_peak_megabytes
from timing import measure_seconds, print_comparison

import weka_ordinal as wo
from weka_ordinal.bridge.runtime import find_jvm_library

DATASETS = ["esl", "lev", "era", "swd", "car"]
LARGE = "wo.make_monotone(100_000, 10, n_levels=None, noise=0.2, random_state=0)"


def build_rulelearn_table(rows: np.ndarray) -> object:
    """Convert integer `rows`, with the class last, to ruleLearn's table of gain criteria."""
    from jpype import JPackage

    data, types = JPackage("org.rulelearn.data"), JPackage("org.rulelearn.types")
    gain, attribute_types = data.AttributePreferenceType.GAIN, data.AttributeType
    zero = types.IntegerFieldFactory.getInstance().create(0, gain)
    missing, roles = (
        types.UnknownSimpleFieldMV2(),
        [attribute_types.CONDITION] * (rows.shape[1] - 1),
    )
    builder = data.InformationTableBuilder(
        [
            data.EvaluationAttribute(f"x{index}", True, role, zero, missing, gain)
            for index, role in enumerate([*roles, attribute_types.DECISION])
        ]
    )
    for row in rows.astype(int).astype(str).tolist():
        builder.addObject(row)
    return builder.build()


def benchmark_speed() -> None:
    data = wo.load("nursery")
    simple, vote = wo.DominanceRules(0, classification="simple"), wo.DominanceRules(0)
    inducing, fitting = (
        measure_seconds(lambda m=model: m.fit(data), 7) for model in (simple, vote)
    )
    if "RULELEARN_CLASSPATH" not in os.environ:
        print(f"Rules on nursery: {inducing:.4g} s; with the vote {fitting:.4g} s; no ruleLearn")
        return
    import jpype

    class_path = os.environ["RULELEARN_CLASSPATH"].split(os.pathsep)
    jpype.startJVM(str(find_jvm_library()), classpath=class_path)
    inducer = jpype.JClass("org.rulelearn.wrappers.VCDomLEMWrapper")()
    rows, counts = np.column_stack([data.encoded.values, data.y]), []
    inducer.induceRules(build_rulelearn_table(rows[::5]), 0.0)
    table = build_rulelearn_table(rows)
    peer = measure_seconds(
        lambda: counts.append(inducer.induceRules(table, 0.0).size()), 1, warm_up=False
    )
    assert counts == [len(simple.rules_)]
    print_comparison(
        f"Cones and {counts[0]} rules on nursery", inducing, "ruleLearn", peer, "at least 200×"
    )
    print_comparison("The same with the vote", fitting, "ruleLearn", peer)


def benchmark_quality(directory: Path | None) -> None:
    datasets = [wo.load(directory / f"{name}.arff" if directory else name) for name in DATASETS]
    learners = {
        "MonotoneClassifier": wo.MonotoneClassifier(),
        "Vote": wo.DominanceRules(),
        "Vote, 20 rules": wo.DominanceRules(max_rules=20),
        "Vote, 10 rules": wo.DominanceRules(max_rules=10),
        "Simple scheme": wo.DominanceRules(classification="simple"),
    }
    print(f"{'MAE, ten folds':20}", *(f"{name:>6}" for name in [*DATASETS, "Mean"]))
    means = []
    for name, learner in learners.items():
        errors = [wo.cross_validate(learner, data).mae for data in datasets]
        means.append(np.mean(errors))
        print(f"{name:20}", *(f"{error:6.3f}" for error in [*errors, means[-1]]), flush=True)
    print(f"The vote's mean is {means[1] / means[0]:.3f}× the first (target: at most 1.03×)")


def benchmark_large() -> None:
    start = time.perf_counter()
    peak = measure_peak_megabytes(
        "-c", f"import weka_ordinal as wo; wo.DominanceRules().fit({LARGE})"
    )
    elapsed = time.perf_counter() - start
    print(f"Rules, 100,000 × 10 continuous: {elapsed:.0f} s, {peak:.0f} MB (target: under 1,000)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "quality"])
    parser.add_argument("--study", type=Path)
    options = parser.parse_args()
    parts = {
        "speed": benchmark_speed,
        "quality": lambda: benchmark_quality(options.study),
        "large": benchmark_large,
    }
    for part in options.parts:
        parts[part]()
