"""Loading of a dataset of any target type, and of predefined splits."""

from typing import Any

from weka_ordinal.common.errors import InputError
from weka_ordinal.common.files import PathLike, expand_home
from weka_ordinal.data.dataset import Dataset, NumberDataset, RankingDataset
from weka_ordinal.data.loading.builder import DatasetBuilder
from weka_ordinal.data.loading.classes import read_class_source, update_dataset
from weka_ordinal.data.loading.data_source import DataSource, open_source
from weka_ordinal.data.loading.rankings import read_ranking_source
from weka_ordinal.data.rankings.columns import has_rankings
from weka_ordinal.data.targets import ClassTarget, NumberTarget, RankingTarget, TargetType

_DATASET_TYPES: dict[type[TargetType], type[Dataset]] = {
    ClassTarget: Dataset,
    RankingTarget: RankingDataset,
    NumberTarget: NumberDataset,
}


def load_dataset(source: Any, *, target_name: str | None = None, **options: Any) -> Dataset:
    """Load any target type, decided by `options`, else `target_name`, else the table.

    `target_name` is the target type that the learner predicts: "classes", "rankings" or "numbers".
    """
    if isinstance(source, Dataset):
        return update_dataset(source, options)
    builder = read_source(open_source(source, options), target_name)
    return builder.build_dataset(_DATASET_TYPES[builder.target_type])


def load_folds(folder: PathLike, scheme: str | None = None, **options: Any) -> Dataset:
    """Load predefined splits, which `cross_validate` and `Experiment` then use.

    Parameters
    ----------
    folder : path
        Holds a training and a test file for each split, named as KEEL names them
        (iris-10-1tra.dat, iris-10-1tst.dat), as ORCA does (train_iris.0, test_iris.0), or as
        orca-python does (train_iris_0.csv, test_iris_0.csv).
    scheme : str
        Which splits to use, if the directory holds several: "iris-10", or just "10" or "weka".
    **options
        As in `load`.

    Returns
    -------
    Dataset
        It holds each row once. Its `splits` list each file's rows, in that file's order.

    References
    ----------
    Alcalá-Fdez et al. (2011). KEEL data-mining software tool. Journal of Multiple-Valued Logic
    and Soft Computing 17.

    Sánchez-Monedero, Gutiérrez and Pérez-Ortiz (2019). ORCA: a Matlab/Octave toolbox for ordinal
    regression. Journal of Machine Learning Research 20(125).

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     _ = Path(directory, "train_toy.0").write_text("0.1 1\\n0.5 2\\n0.9 2\\n")
    ...     _ = Path(directory, "test_toy.0").write_text("0.2 1\\n0.8 2\\n")
    ...     load_folds(directory).splits
    [(array([0, 1, 2]), array([3, 4]))]
    """
    if not expand_home(folder).is_dir():
        raise InputError(f"There is no directory {folder}. Pass the one that holds the splits.")
    return load_dataset(folder, scheme=scheme, **options)


def read_source(data_source: DataSource, target_name: str | None = None) -> DatasetBuilder:
    """Detect the target type and read the table, collecting the errors in the builder."""
    table, options = data_source.table, data_source.options
    if target_name == "numbers" and not options.keys() & {"class_order", "bins"}:
        data_source = data_source._replace(options=(options := {"continuous": True} | options))
    if options.get("continuous"):
        is_ranking = False
    elif options.keys() & {"labels", "orderings", "unranked"}:
        is_ranking = True
    elif target_name == "classes" or options.keys() & {"class_order", "bins"}:
        is_ranking = has_rankings(table, options.get("target"), only_text=True)
    else:
        is_ranking = has_rankings(table, options.get("target"), expected=target_name == "rankings")
    return read_ranking_source(data_source) if is_ranking else read_class_source(data_source)
