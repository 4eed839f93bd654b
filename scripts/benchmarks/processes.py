"""Wall times of whole processes, including start-up. Requires Weka's ordinal packages.

Pass the suffixes of `benchmark_` functions, such as first_runs, to run only those.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import measure_seconds, print_comparison, time_interleaved

from weka_ordinal.bridge.runtime import find_jvm_library, find_user_jars, find_weka_jars
from weka_ordinal.data.loading.bundled import get_bundled_path

COMMAND = [sys.executable, "-m", "weka_ordinal"]
NATIVE_STUDY = """
import weka_ordinal as wo
wo.study_monotonicity(learners=["olm", "osdl", "b-osdl", "2b-osdl"], orders=0)
"""
WEKA_STUDY = """
import weka.core.jvm
weka.core.jvm.start(class_path={jars!r}, packages=True)
from weka.classifiers import Classifier, Evaluation
from weka.core.classes import Random
from weka.core.converters import load_any_file
from weka.filters import Filter

for path in {paths!r}:
    data = load_any_file(path, class_index="last")
    as_levels = Filter("weka.filters.unsupervised.attribute.NumericToNominal")
    as_levels.inputformat(data)
    data = as_levels.filter(data)
    for line in ("rules.OLM", "misc.OSDL", "misc.OSDL -B", "misc.OSDL -B -W"):
        name, *options = line.split()
        learner = Classifier("weka.classifiers." + name, options=options)
        Evaluation(data).crossvalidate_model(learner, data, 10, Random(1))
"""
EXPERIMENT = """
import weka_ordinal as wo
learners = ["functions.MultilayerPerceptron -N 100", "trees.RandomForest", "functions.SMO"]
datasets = ["car", "contraceptive", "era", "esl", "lev", "swd"]
wo.Experiment(datasets, ["weka.classifiers." + x for x in learners], repeats=10).run(n_jobs={})
"""
CREDIT = Path(__file__).parents[1] / "examples" / "credit.csv"
FIRST_RUNS = [
    "fit {directory}/credit.toml -o {directory}/credit.wo",
    "measure car",
    "measure swd",
    "cv nursery b-osdl",
    "cv car monotone",
    "rank iris",
    "study monotonicity",
]


def time_process(command, repeats=5, warm_up=True, **env):
    run = {"check": True, "capture_output": True, "env": os.environ | env}
    return measure_seconds(lambda: subprocess.run(command, **run), repeats, warm_up)


def time_python(script, *arguments):
    return time_process([sys.executable, "-c", script], *arguments)


def benchmark_start_up():
    print(f"--help: {time_process([*COMMAND, '--help']):.3f} s")
    lines = [*COMMAND, "measure", "car"], [sys.executable, "-c", "import pandas, numba"]
    ours, bare = time_interleaved(
        *(partial(time_process, line, 1, False) for line in lines), repeats=20
    )
    print_comparison("measure car", ours, "import pandas, numba", bare, "0.67×")


def benchmark_weka_command_line():
    class_path = os.pathsep.join(map(str, [*find_weka_jars(), *find_user_jars()]))
    weka = ["java", "-Dweka.packageManager.offline=true", "-cp", class_path, "weka.Run"]
    job = ["weka.classifiers.misc.OSDL", "-B", "-v", "-o", "-t", get_bundled_path("nursery")]
    ours, peer = (
        time_process([*COMMAND, "cv", "nursery", "b-osdl"]),
        time_process([*weka, *job], 1, False),
    )
    print_comparison("cv nursery b-osdl", ours, "Weka's command line", peer, "2×")


def benchmark_first_study():
    from weka_ordinal.studies.monotonicity import PUBLISHED_RESULTS

    paths = [str(get_bundled_path(name)) for name in PUBLISHED_RESULTS["sets"]]
    os.environ["JAVA_HOME"] = str(find_jvm_library().parents[2])  # so that both use one Java
    peer = time_python(WEKA_STUDY.format(jars=[*map(str, find_user_jars())], paths=paths), 1, False)
    print_comparison(
        "The 36 OLM and OSDL tasks", time_python(NATIVE_STUDY), "a script in Weka", peer, "10×"
    )


def benchmark_two_workers():
    one, two = (time_python(EXPERIMENT.format(jobs), 1, False) for jobs in (1, 2))
    print_comparison("An experiment of Weka learners, two workers", two, "one", one, "1.7×")


def benchmark_first_runs():
    for line in FIRST_RUNS:
        with tempfile.TemporaryDirectory() as directory:
            time_process([*COMMAND, "describe", CREDIT, "-o", f"{directory}/credit.toml"], 1, False)
            command = [*COMMAND, *(word.format(directory=directory) for word in line.split())]
            cold, warm = (
                time_process(command, n, False, NUMBA_CACHE_DIR=directory) for n in (1, 3)
            )
        print(f"{line}: {cold:.1f} s at first, then {warm:.2f} s, a ratio of {cold / warm:.1f}")


if __name__ == "__main__":
    for part in (
        benchmark_start_up,
        benchmark_weka_command_line,
        benchmark_first_study,
        benchmark_two_workers,
        benchmark_first_runs,
    ):
        if part.__name__.removeprefix("benchmark_") in sys.argv[1:] or not sys.argv[1:]:
            part()
