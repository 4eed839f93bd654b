"""The datasets of an experiment, each with its options and its predefined splits."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from weka_ordinal.base.tags import get_target_name
from weka_ordinal.bridge.classifier import WekaClassifier
from weka_ordinal.common.errors import InputError, format_list
from weka_ordinal.common.files import PathLike, expand_home
from weka_ordinal.common.validation import check_types
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.loading.alignment import load_test_dataset
from weka_ordinal.data.loading.bundled import is_bundled, make_unknown_dataset_error
from weka_ordinal.data.loading.description import is_description, read_description
from weka_ordinal.data.loading.dispatch import load_dataset
from weka_ordinal.data.loading.folds import find_fold_files, is_fold_file, parse_fold_file
from weka_ordinal.data.options import OPTION_TYPES, validate_options
from weka_ordinal.experiments.config.protocol import Protocol
from weka_ordinal.experiments.store import is_results_directory
from weka_ordinal.io.formats import SUFFIXES
from weka_ordinal.io.instances import convert_instances_to_table, is_instances
from weka_ordinal.io.table import Table
from weka_ordinal.io.text import get_format_suffix, strip_compression_suffix
from weka_ordinal.registry import prepare_learner_and_data

_FOLD_COUNT = re.compile(r"-\d+[a-z]*$")  # KEEL's suffix of a dataset name, as in iris-10


class DatasetFiles(NamedTuple):
    """The files of a dataset: one data file, or all files of its predefined splits."""

    name: str
    paths: tuple[Path, ...]


def find_files(pattern: PathLike, base_directory: Path) -> list[DatasetFiles]:
    path = base_directory / expand_home(pattern)
    if path.is_file():
        return [DatasetFiles(_get_stem(path), (path,))]
    if path.is_dir():
        matches = list(path.iterdir())
    else:
        # Path.glob takes no absolute pattern.
        names = glob.glob(str(expand_home(pattern)), root_dir=base_directory, recursive=True)  # noqa: PTH207
        matches = [base_directory / name for name in names]
    matches += [file for match in matches if match.is_dir() for file in find_fold_files(match)]
    has_suffix = path.suffix and not path.is_dir()
    formats = (*SUFFIXES, get_format_suffix(path)) if has_suffix else SUFFIXES
    if datasets := _group_files(sorted(filter(_is_data_file, set(matches))), formats):
        return datasets
    if str(pattern).isalnum() and not matches and not path.exists():
        raise make_unknown_dataset_error("file, directory or bundled dataset", pattern)
    raise InputError(
        f"No data file was found at {path}. Paths are relative to the experiment file, and "
        f"a directory's data files must end in {format_list(SUFFIXES, 20)}."
    )


def _group_files(files: list[Path], formats: tuple[str, ...]) -> list[DatasetFiles]:
    """Group `files` into datasets. A description or fold files supersede their data file."""
    described_paths = _find_described_paths(files)
    superseded = {path.resolve() for path in described_paths.values()}
    files = [file for file in files if not any(map(file.resolve().is_relative_to, superseded))]
    folds = defaultdict(list)
    for fold in filter(None, map(parse_fold_file, files)):
        folds[_FOLD_COUNT.sub("", fold.scheme)].append(fold.path)
    files = [file for file in files if not (is_description(file) or is_fold_file(file))]
    files = [file for file in files if get_format_suffix(file) in formats]
    data_files = [file for file in files if _get_stem(file) not in folds]
    datasets = [DatasetFiles(_get_stem(file), (file,)) for file in [*data_files, *described_paths]]
    datasets += [DatasetFiles(name, tuple(paths)) for name, paths in folds.items()]
    return sorted(datasets, key=lambda dataset: dataset.paths)


def _find_described_paths(files: list[Path]) -> dict[Path, Path]:
    """Map each description to its data path. A TOML file without `path` is not a description."""
    data_paths = {}
    for file in filter(is_description, files):
        if re.search(rb"(?m)^path\s*=", file.read_bytes().partition(b"\n[")[0]):
            data_paths[file] = file  # an invalid description is reported when it is loaded
            with suppress(InputError):
                data_paths[file] = Path(read_description(file)[0])
    return data_paths


def _is_data_file(file: Path) -> bool:
    """Return False for a hidden file, an Excel lock file or an experiment's output."""
    is_hidden = file.name.startswith((".", "~$"))
    return file.is_file() and not is_hidden and not any(map(is_results_directory, file.parents[:2]))


def _get_stem(file: Path) -> str:
    return strip_compression_suffix(file).stem


DATASET_KEYS: dict[str, Any] = {
    **dict.fromkeys(("path", "test", "cv"), Any),
    **OPTION_TYPES,
    "name": str,
    "folds": int,
    "split": float,
}

DatasetSource = str | DatasetFiles | Table | Dataset
"""A bundled dataset's name, files, or data that is in memory."""


@dataclass(frozen=True)
class DatasetEntry:
    name: str
    source: DatasetSource
    options: Mapping[str, Any]
    protocol: Protocol
    test: DatasetSource | None
    named_by_user: bool

    @property
    def files(self) -> list[Path]:
        sources = self.source, self.test
        return [path for part in sources if isinstance(part, DatasetFiles) for path in part.paths]

    def load(self, estimators: Sequence[Any] = ()) -> Dataset:
        """Load the dataset, with the target type of `estimators` if they all have the same."""
        source, targets = _to_load_argument(self.source), set(map(get_target_name, estimators))
        if targets == {"numbers", None}:  # an external regressor declares no target type
            targets = {"numbers"}
        target_name = targets.pop() if len(targets) == 1 else None
        try:
            return load_dataset(source, target_name=target_name, **self.options)
        except InputError:
            if {isinstance(estimator, WekaClassifier) for estimator in estimators} != {True}:
                raise
        # Weka accepts an ARFF file as declared.
        return prepare_learner_and_data(estimators[0], source, **self.options)[1]

    def get_protocol(self, data: Dataset, default: Protocol) -> Protocol:
        """Return the dataset's specified or predefined splits, or else `default`."""
        if self.test is not None:
            return Protocol(test=load_test_dataset(data, _to_load_argument(self.test)))
        return self.protocol if self.protocol.is_specified or data.splits is not None else default


def parse_datasets(
    entries: Iterable[Any], base_directory: Path, shared_options: Mapping[str, Any]
) -> list[DatasetEntry]:
    """Parse `entries` in order. A later entry for a file replaces the earlier one's options."""
    datasets_by_source: dict[object, DatasetEntry] = {}
    for entry in entries:
        for dataset in _expand_entry(entry, base_directory, shared_options):
            is_file = isinstance(dataset.source, DatasetFiles)
            source = dataset.files[0].resolve() if is_file else dataset.source
            datasets_by_source[source, dataset.name] = dataset
    counts = Counter(dataset.name for dataset in datasets_by_source.values())
    datasets = [
        dataset if counts[dataset.name] == 1 else _rename_by_path(dataset, base_directory)
        for dataset in datasets_by_source.values()
    ]
    for name, count in Counter(dataset.name for dataset in datasets).items():
        if count > 1:
            raise InputError(f"Two datasets are called '{name}'. Give one of them another name.")
    return datasets


def _expand_entry(
    entry: Any, base_directory: Path, shared_options: Mapping[str, Any]
) -> list[DatasetEntry]:
    options = {**shared_options, **(entry if isinstance(entry, Mapping) else {"path": entry})}
    check_types("dataset key", options, DATASET_KEYS)
    path, name, test = (options.pop(key, None) for key in ("path", "name", "test"))
    protocol = Protocol.from_options(*(options.pop(key, None) for key in ("folds", "split", "cv")))
    options, sources = validate_options(options), _find_sources(path, base_directory)
    if test is not None:
        test, *other_tests = _find_sources(test, base_directory)
        if other_tests or len(sources) > 1 or protocol.is_specified:
            raise InputError("'test' must be one file, for one dataset with no folds, split or cv.")
    if name and len(sources) > 1:
        raise InputError(f"name='{name}' needs one dataset, but {path} holds {len(sources)}.")
    return [
        DatasetEntry(
            name or getattr(source, "name", source), source, options, protocol, test, bool(name)
        )
        for source in sources
    ]


def _find_sources(value: Any, base_directory: Path) -> list[Any]:
    if isinstance(value, Dataset | Table):
        return [value]
    if is_instances(value):
        return [convert_instances_to_table(value)]
    if value is not None and not isinstance(value, str | os.PathLike):
        raise InputError(
            "A dataset must be a bundled name, a path, a table with a path, or a Dataset, "
            f"not a {type(value).__name__}."
        )
    if not value:
        raise InputError('A dataset\'s table needs a path or a bundled name, as in path = "car".')
    return [str(value).lower()] if is_bundled(value) else find_files(value, base_directory)


def _to_load_argument(source: DatasetSource) -> Any:
    if not isinstance(source, DatasetFiles):
        return source
    return source.paths[0] if len(source.paths) == 1 else list(source.paths)


def _rename_by_path(entry: DatasetEntry, base_directory: Path) -> DatasetEntry:
    """Use the path as the name, to distinguish files such as a/loans.csv and b/loans.csv."""
    if entry.named_by_user or not isinstance(entry.source, DatasetFiles):
        return entry
    first, *others = entry.source.paths
    path = first.parent if others else first
    display_path = path.relative_to(base_directory) if path.is_relative_to(base_directory) else path
    return replace(entry, name=display_path.as_posix())
