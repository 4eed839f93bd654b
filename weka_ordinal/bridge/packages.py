"""The three Weka packages that contain its ordinal learners, and their installation."""

import os
from dataclasses import dataclass
from pathlib import Path
from shutil import unpack_archive
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from weka_ordinal.bridge import jvm
from weka_ordinal.bridge.runtime import JARS_VARIABLE
from weka_ordinal.common.errors import WekaError, format_option
from weka_ordinal.common.messages import Message

OFFLINE_VARIABLE = "WEKA_ORDINAL_OFFLINE"
INSTALL_HINT = Message(
    t"Run doctor with {format_option('install', True)} when online, or name the package's zip "
    t"or jar in {JARS_VARIABLE}."
)

# The class of each row of a 4 × 4 grid. It is not monotone, so the three learners differ on it.
CHECK_LABELS = "0012010211221022"


@dataclass(frozen=True)
class Package:
    """`expected_predictions` is the learner's recorded output on the rows of CHECK_LABELS."""

    name: str
    learner: str
    expected_predictions: str


OLM = Package("ordinalLearningMethod", "weka.classifiers.rules.OLM", "0002000200220022")
OSDL = Package("ordinalStochasticDominance", "weka.classifiers.misc.OSDL", "0012011211221122")
OCC = Package(
    "ordinalClassClassifier", "weka.classifiers.meta.OrdinalClassClassifier", "1122112211221122"
)
PACKAGES = (OLM, OSDL, OCC)


def is_installed(package: Package) -> bool:
    """Return whether the package's learner can be loaded, without network access."""
    directory = get_weka_home() / "packages" / package.name
    if jvm.find_class(package.learner) is None and (directory / "Description.props").exists():
        # It was installed after Java started, or the user started Java without packages.
        manager = jvm.load_java_class("weka.core.WekaPackageClassLoaderManager")
        loaders = manager.getWekaPackageClassLoaderManager()
        file = jvm.load_java_class("java.io.File")(str(directory))
        jvm.call_java(f"load {directory}", lambda: loaders.addPackageToClassLoader(file))
        jvm.load_java_class("weka.core.ClassDiscovery").clearClassCache()
    return jvm.find_class(package.learner) is not None


def require_package(package: Package) -> None:
    """Make the package's learner loadable, downloading the package if necessary."""
    if is_installed(package):
        return
    if os.environ.get(OFFLINE_VARIABLE):
        reason = f"{OFFLINE_VARIABLE} forbids a download"
    elif jvm.is_weka_offline():
        reason = "Weka's setting weka.packageManager.offline=true forbids a download"
    else:
        try:
            with FileLock(get_weka_home() / "weka_ordinal.lock"):
                if not is_installed(package):
                    _install_package(package)
            if is_installed(package):
                return
            reason = "Weka did not load it after the install"
        except (WekaError, OSError) as error:
            reason = str(error).rstrip(".")
    raise WekaError(
        t"{package.learner} is in the Weka package {package.name}, which is missing "
        t"({reason}). {INSTALL_HINT} The native learners need no package."
    )


def check_predictions(package: Package, learner_class: Any) -> None:
    """Raise WekaError unless the Java class reproduces `package.expected_predictions`."""
    header = "@relation check\n@attribute a {0,1,2,3}\n@attribute b {0,1,2,3}\n"
    header += "@attribute class {0,1,2}\n@data\n"
    rows = [f"{index // 4},{index % 4},{label}\n" for index, label in enumerate(CHECK_LABELS)]

    def predict_rows() -> str:
        reader = jvm.load_java_class("java.io.StringReader")(header + "".join(rows))
        instances = jvm.load_java_class("weka.core.Instances")(reader)
        instances.setClassIndex(2)
        classifier = learner_class.getConstructor().newInstance()
        classifier.buildClassifier(instances)
        return "".join(f"{classifier.classifyInstance(row):.0f}" for row in instances)

    predictions = jvm.call_java(f"check {package.learner}", predict_rows)
    if predictions != package.expected_predictions:
        raise WekaError(
            f"{package.learner} predicts {predictions} on the check data, but "
            f"{package.expected_predictions} is expected."
        )


def get_weka_home() -> Path:
    return Path(str(jvm.load_java_class("weka.core.WekaPackageManager").WEKA_HOME.getPath()))


def _install_package(package: Package) -> None:
    """Download the package in Python, and let Weka unpack it.

    Weka's downloader has no timeout, ignores the proxy variables, and on failure deletes the
    repository cache that Weka's GUI uses.
    """
    from weka_ordinal.bridge.download import download_package

    # The public getter would go online to look for a mirror.
    manager_class = jvm.load_java_class("weka.core.WekaPackageManager").class_
    repository = manager_class.getDeclaredField("REP_URL")
    repository.setAccessible(True)
    content = download_package(str(repository.get(None)), package.name)
    manager = jvm.load_java_class("weka.core.packageManagement.DefaultPackageManager")()
    manager.setPackageHome(jvm.load_java_class("java.io.File")(str(get_weka_home() / "packages")))
    # Weka leaves the zip open, so Windows may refuse to delete it.
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        archive = Path(directory, f"{package.name}.zip")
        archive.write_bytes(content)
        _check_archive(package, archive)
        jvm.call_java("install it", lambda: manager.installPackageFromArchive(str(archive)))


def _check_archive(package: Package, archive: Path) -> None:
    """Check the learner in a separate class loader, so a wrong one never reaches the Weka home."""
    directory = archive.with_suffix("")
    unpack_archive(archive, directory)
    file_class = jvm.load_java_class("java.io.File")
    urls = [file_class(str(jar)).toURI().toURL() for jar in directory.rglob("*.jar")]
    parent = jvm.load_java_class("weka.core.Instances").class_.getClassLoader()
    with jvm.load_java_class("java.net.URLClassLoader")(urls, parent) as loader:
        learner_class = jvm.call_java("use its download", lambda: loader.loadClass(package.learner))
        check_predictions(package, learner_class)
