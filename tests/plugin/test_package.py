"""The `weka-package` command, and what `doctor` reports about its result."""

import sys
import zipfile

import pytest

import weka_ordinal as wo
from weka_ordinal.bridge.jvm import load_java_class
from weka_ordinal.plugin.package import get_package_directory


@pytest.fixture
def home(tmp_path, monkeypatch):
    load_java_class("weka.core.Version")  # Java reads WEKA_HOME as it starts.
    monkeypatch.setenv("WEKA_HOME", str(tmp_path / "home"))


def test_the_zip_records_a_python_path_that_java_reads_back(command, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", "C:\\Users\\Zoë 李\\new\\python.exe")
    assert command.json("weka-package")["output"] == "wekaOrdinal.zip"
    content = zipfile.Path(tmp_path / "wekaOrdinal.zip", "Description.props").read_bytes()
    properties = load_java_class("java.util.Properties")()
    properties.load(load_java_class("java.io.ByteArrayInputStream")(content))
    assert (properties["Python"], properties["Version"]) == (sys.executable, wo.__version__)
    assert ".zip" in command.error("weka-package", "-o", "data.arff")


def test_doctor_reports_an_absent_a_working_and_an_outdated_package(command, home, tmp_path):
    def check_package():
        finding = wo.doctor().findings[-1]
        return finding.found, finding.required, finding.detail

    assert check_package()[:2] == (False, False)
    assert command.json("weka-package", "--install")["installed"] == str(get_package_directory())
    assert check_package()[:2] == (True, True)
    assert not list(tmp_path.glob("*.zip"))
    path = get_package_directory() / "Description.props"
    text = path.read_text()
    for old, new in (f"Version={wo.__version__}", "Version=0.0.1"), ("Python=", "Python=gone"):
        path.write_text(text.replace(old, new))
        is_present, is_required, detail = check_package()
        assert (is_present, is_required) == (False, True)
        assert new.partition("=")[2] in detail
