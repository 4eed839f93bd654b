"""Construction of Java classifiers from Weka command lines, and their capabilities."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from weka_ordinal.bridge import jvm, packages
from weka_ordinal.common.errors import InputError, WekaError, format_list

_FILTER = re.compile(r"weka\.filters\.(?:\w+\.)*(\w+)")


@cache
def find_required_packages(command: str) -> frozenset[packages.Package]:
    """Return the ordinal packages whose learners `command` names, qualified or not."""
    names = {name.rsplit(".", 1)[-1] for name in re.findall(r"[\w.]+", command)}
    return frozenset(p for p in packages.PACKAGES if p.learner.rsplit(".", 1)[-1] in names)


@cache
def make_classifier_factory(command: str) -> Callable[[], Any]:
    """Validate `command`, and return a function that builds its classifier."""
    for package in find_required_packages(command):
        packages.require_package(package)
    utils = jvm.load_java_class("weka.core.Utils")
    args = jvm.call_java(f'read "{command}"', lambda: [*map(str, utils.splitOptions(command))])
    if not args:
        raise InputError('Name a Weka classifier, such as "weka.classifiers.trees.J48".')
    cls = _resolve_classifier_class(args[0])

    def make_classifier() -> Any:
        classifier = cls()
        options = jvm.load_java_class("java.lang.String")[:](args[1:])
        if isinstance(classifier, jvm.load_java_class("weka.core.OptionHandler")):
            classifier.setOptions(options)
        utils.checkForRemainingOptions(options)
        return classifier

    try:
        jvm.call_java(f'use "{command}"', make_classifier)
    except WekaError as error:
        raise InputError(t"{error} ({_format_options(cls)})") from None
    return make_classifier


def is_weka_classifier(learner: Any) -> bool:
    """Return whether `learner` is a python-weka-wrapper3 Classifier or a Java classifier."""
    return hasattr(getattr(learner, "jobject", learner), "buildClassifier")


@cache
def find_filters(command: str) -> frozenset[str]:
    """Return the names of the classifier's filters, including default ones."""
    classifier = make_classifier_factory(command)()
    return frozenset(_FILTER.findall(get_command(classifier)))


@cache
def get_capabilities(command: str) -> frozenset[str]:
    """Return the classifier's capabilities, such as "NUMERIC_CLASS" or "ATTRIBUTE_WEIGHTS"."""

    def query_capabilities() -> frozenset[str]:
        model = make_classifier_factory(command)()
        is_weighted = isinstance(model, jvm.load_java_class("weka.core.WeightedAttributesHandler"))
        names = [str(capability.name()) for capability in model.getCapabilities().capabilities()]
        return frozenset(names + ["ATTRIBUTE_WEIGHTS"] * is_weighted)

    return jvm.call_java(f'use "{command}"', query_capabilities)


def serialize_objects(*objects: Any) -> bytes:
    stream = jvm.load_java_class("java.io.ByteArrayOutputStream")()
    write = jvm.load_java_class("weka.core.SerializationHelper").writeAll
    jvm.call_java("store the model", lambda: write(stream, list(objects)))
    return bytes(stream.toByteArray())


def deserialize_objects(content: bytes) -> list[Any]:
    stream = jvm.load_java_class("java.io.ByteArrayInputStream")(content)
    read = jvm.load_java_class("weka.core.SerializationHelper").readAll
    return jvm.call_java("load the model", lambda: list(read(stream)))


def get_command(classifier: Any) -> str:
    """Return the command line of a Java classifier, or of python-weka-wrapper3's."""
    classifier = getattr(classifier, "jobject", classifier)
    write = jvm.load_java_class("weka.core.Utils").toCommandLine
    return jvm.call_java("print its options", lambda: str(write(classifier)))


def _resolve_classifier_class(name: str) -> Any:
    interface = jvm.load_java_class("weka.classifiers.Classifier")
    if jvm.find_class(name) is None:
        search = jvm.load_java_class("weka.Run").findSchemeMatch
        matches = jvm.call_java(f"look for {name}", lambda: [*search(interface, name, False, True)])
        matches = [match for match in matches if match.endswith(f".{name}")] or matches
        if len(matches) != 1:
            hint = "Check the spelling, or install its package"
            hint = f"It could be {format_list(matches)}" if matches else hint
            raise InputError(f"Weka has no classifier called '{name}'. {hint}.")
        name = str(matches[0])
    if not issubclass(jvm.load_java_class(name), interface):
        raise InputError(f"{name} is not a Weka classifier.")
    return jvm.load_java_class(name)


def _format_options(cls: Any) -> str:
    if cls.class_.getModifiers() & jvm.load_java_class("java.lang.reflect.Modifier").ABSTRACT:
        return "it is abstract"
    options = cls().listOptions() if hasattr(cls, "listOptions") else []
    flags = dict.fromkeys(str(option.synopsis()).split()[0] for option in options if option.name())
    return f"its options are {format_list(flags, 20)}" if flags else "it takes no options"
