"""Reading ARFF against liac-arff and Weka's loader, and CSV and Excel against pandas.

python scripts/benchmarks/files.py [csv] [arff] [sheets]
"""

import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from timeit import timeit

import numpy as np
import pandas as pd
from timing import measure_seconds, print_comparison

import arff
import weka_ordinal as wo
from weka_ordinal.bridge.jvm import load_java_class

LEVELS = ["lowest", "low", "medium", "high", "highest"]
rng = np.random.default_rng(0)


def make_frame(rows: int, decimals: int | None = 4, levels: list[str] = LEVELS) -> pd.DataFrame:
    """Return six numeric and six ordered categorical columns."""
    numbers = rng.normal(50, 20, (6, rows))
    frame = pd.DataFrame(numbers.T if decimals is None else numbers.T.round(decimals))
    for index in range(6, 12):
        frame[index] = pd.Categorical.from_codes(rng.integers(0, 5, rows), levels, ordered=True)
    return frame.add_prefix("x")


def make_quoted_frame(rows: int) -> pd.DataFrame:
    """Return levels that contain spaces, and a string with an escape in every row."""
    frame = make_frame(rows, levels=[f"very {level}" for level in LEVELS])
    return frame.assign(x0=[f"it's case {row}, again" for row in range(rows)])


def make_sparse_arff(rows: int, columns: int = 500, filled: int = 12) -> str:
    lines = ["@relation sparse", *(f"@attribute x{j} numeric" for j in range(columns)), "@data"]
    for _ in range(rows):
        indices = np.sort(rng.choice(columns, filled, replace=False))
        lines.append("{" + ",".join(f"{j} {rng.random():.3f}" for j in indices) + "}")
    return "\n".join(lines) + "\n"


def read_with_liac(path: Path, layout: int = arff.DENSE) -> None:
    with path.open() as file:
        arff.load(file, return_type=layout)


def read_with_weka(path: Path) -> None:
    loader = load_java_class("weka.core.converters.ArffLoader")()
    loader.setSource(load_java_class("java.io.File")(str(path)))
    loader.getDataSet()


def compare_with_liac(job: str, path: Path, target: str, layout: int = arff.DENSE) -> float:
    ours = measure_seconds(partial(wo.read_arff, path))
    print_comparison(
        job,
        ours,
        "liac-arff",
        measure_seconds(partial(read_with_liac, path, layout), 2, False),
        target,
    )
    return ours


def measure_peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure_scaling(name: str, make_job: Callable[[int], Callable[[], object]], rows: int) -> float:
    """Print the time and memory ratios for ten times the rows. Return the larger time."""
    jobs = map(make_job, (rows // 10, rows))
    (small_seconds, small), (large_seconds, large) = (
        (measure_seconds(job, 2), measure_peak_megabytes(job)) for job in jobs
    )
    ratio = large_seconds / small_seconds
    print(
        f"{name}, {rows:,} × 12: {large_seconds:.3g} s and {large:.0f} MB, which is "
        f"{ratio:.1f}× the "
        f"time and {large / small:.1f}× the memory of a tenth of the rows (target: about 10×)",
        flush=True,
    )
    return large_seconds


def benchmark_arff(directory: Path) -> None:
    path = directory / "cases.arff"
    for job, decimals in (("Plain ARFF", 4), ("Plain ARFF with 17-digit numbers", None)):
        wo.write_arff(make_frame(500_000, decimals), path)
        ours = compare_with_liac(f"{job}, 500,000 × 12", path, "12×")
        print_comparison(
            f"{job}, 500,000 × 12",
            ours,
            "Weka",
            measure_seconds(partial(read_with_weka, path), 2),
            "5×",
        )

    def make_read_job(make: Callable[[int], pd.DataFrame], rows: int) -> Callable[[], object]:
        wo.write_arff(make(rows), path)
        return partial(wo.read_arff, path)

    measure_scaling("Reading plain ARFF", partial(make_read_job, make_frame), 500_000)
    measure_scaling("Reading quoted ARFF", partial(make_read_job, make_quoted_frame), 200_000)
    compare_with_liac("Quoted ARFF with strings, 200,000 × 12", path, "1×")
    path.write_text(make_sparse_arff(50_000))
    compare_with_liac("Sparse ARFF, 50,000 × 500", path, "1×")
    compare_with_liac("The same, with liac-arff keeping it sparse", path, "1×", arff.LOD)


def benchmark_csv(directory: Path) -> None:
    """Compare CPU times, since pandas is single-threaded too."""
    path, order = directory / "a.csv", {f"x{index}": LEVELS for index in range(6, 12)}
    baseline = make_frame(500_000)
    numbers, names = list(baseline)[:6], [f"K{row:07}" for row in range(len(baseline))]
    wide = pd.DataFrame(rng.normal(size=(1000, 2000)).round(4)).add_prefix("c")
    for job, frame, dialect in (
        ("Numbers and levels", baseline, {}),
        ("17-digit numbers", make_frame(500_000, None), {}),
        ("Decimal commas", baseline, {"sep": ";", "decimal": ","}),
        ("Missing values", baseline.assign(**baseline[numbers].mask(baseline[numbers] < 30)), {}),
        ("An identifier in each row", baseline.assign(x0=names), {}),
        ("A closing total", baseline, {}),
        ("Wide", wide.join(make_frame(1000)), {}),
    ):
        frame.to_csv(path, index=False, **dialect)
        if job == "A closing total":
            with path.open("a") as file:
                print("Total", *baseline[numbers[1:]].sum().round(4), *[""] * 6, sep=",", file=file)
        jobs = partial(wo.load, path, order=order), partial(pd.read_csv, path, **dialect)
        rounds = [[timeit(item, number=1, timer=process_time) for item in jobs] for _ in range(4)]
        ours, peer = np.min(rounds, axis=0)
        print(
            f"CSV as a Dataset. {job}, {len(frame):,} × {frame.shape[1]:,}: {ours:.3g} s, which is "
            f"{ours / peer:.2f}× the {peer:.3g} s of pandas.read_csv (target: at most 1.5×)",
            flush=True,
        )


def benchmark_sheets(directory: Path) -> None:
    order = {f"x{index}": LEVELS for index in range(6, 12)}

    def make_write_job(name: str, rows: int) -> Callable[[], object]:
        return partial(wo.write_table, wo.read_table(make_frame(rows)), directory / name)

    def make_load_job(name: str, rows: int, **dialect: str) -> Callable[[], object]:
        if name.endswith(".csv"):
            make_frame(rows).to_csv(directory / name, index=False, **dialect)
        else:
            make_write_job(name, rows)()
        return partial(wo.load, directory / name, order=order)

    measure_scaling("CSV as a Dataset", partial(make_load_job, "a.csv"), 500_000)
    ours = measure_scaling("Excel as a Dataset", partial(make_load_job, "a.xlsx"), 30_000)
    peer = measure_seconds(
        partial(pd.read_excel, directory / "a.xlsx", engine="calamine"), 1, False
    )
    print_comparison("The same", ours, "pandas.read_excel with calamine", peer)
    for name, rows in (("a.arff", 200_000), ("a.csv", 200_000), ("a.xlsx", 10_000)):
        measure_scaling(f"Writing {Path(name).suffix}", partial(make_write_job, name), rows)


if __name__ == "__main__":
    with TemporaryDirectory() as temp_directory:
        for part in sys.argv[1:] or ("csv", "arff", "sheets"):
            {"csv": benchmark_csv, "arff": benchmark_arff, "sheets": benchmark_sheets}[part](
                Path(temp_directory)
            )
