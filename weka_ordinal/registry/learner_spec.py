"""Parsing of a learner specification, such as "osdl -B", into an estimator."""

import ast
import re
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import entry_points
from importlib.util import find_spec
from inspect import signature
from numbers import Real
from pathlib import Path
from typing import Any

from sklearn.base import clone

import weka_ordinal
from weka_ordinal.base.tags import find_final_estimator, is_regressor, is_stacking
from weka_ordinal.bridge.classifier import WekaClassifier, wrap_weka_classifier
from weka_ordinal.bridge.learners import is_weka_classifier
from weka_ordinal.common.errors import InputError, check_choice, make_unknown_name_error
from weka_ordinal.common.files import PathLike
from weka_ordinal.common.imports import import_object
from weka_ordinal.common.validation import check_counts, check_types
from weka_ordinal.registry.names import BUILT_IN_LEARNERS, PAPER_LEARNERS
from weka_ordinal.registry.weka_equivalents import format_weka_command, parse_flags

_TOKEN_PART = re.compile(r"""(?<!\w)(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\s+|.""")
_CONSTANTS = {"true": True, "false": False, "inf": float("inf"), "nan": float("nan")}
_SCALAR_TYPES = (bool, int, float, bool | None, int | None, float | None)
_find_plugins = partial(entry_points, group="weka_ordinal.learners")
_WEKA_PREFIX = "weka:"
_WRAPPERS: dict[str, tuple[str, dict[str, Any]]] = {
    "occ": ("OrdinalClassClassifier", {}),
    "pairwise": ("PairwiseRanker", {}),
    "relabelled": ("Relabelled", {"loss": "zero-one"}),
    "relabelled-absolute": ("Relabelled", {"loss": "absolute"}),
}


def split_options(options: str) -> tuple[list[str], str]:
    """Return the tokens before `--`, and the text after it. Quotes and brackets keep spaces.

    >>> split_options("-S signs=[1, -1] name='a b' -- -M 2")
    (['-S', 'signs=[1, -1]', "name='a b'"], '-M 2')
    """
    tokens, depth = [""], 0
    for match in _TOKEN_PART.finditer(f"{options} "):
        part = match[0]
        depth += (part in "([{") - (part in ")]}")
        if depth or not part.isspace():
            tokens[-1] += part
        elif tokens[-1] == "--":
            return tokens[:-1], options[match.end() :]
        elif tokens[-1]:
            tokens.append("")
    if depth:
        raise InputError(f"The brackets do not match in {tokens[-1].strip()}.")
    return tokens[:-1], ""


def parse_value(text: str) -> Any:
    """Parse `text` as a Python literal with bare names as strings, or return it unchanged.

    >>> [parse_value(text) for text in ("0.5", "true", "[1, -1]", "{age: -1}", "zero-one", "'7'")]
    [0.5, True, [1, -1], {'age': -1}, 'zero-one', '7']
    """
    try:
        return ast.literal_eval(_NamesToStrings().visit(ast.parse(text, mode="eval")))
    except ValueError, SyntaxError, TypeError:
        return text


class _NamesToStrings(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(_CONSTANTS.get(node.id, node.id))


def make_learner(learner: Any, folder: PathLike | None = None) -> Any:
    """Build the estimator that a learner specification names.

    Parameters
    ----------
    learner : str, estimator or weka.classifiers.Classifier
        The first token is a built-in name, one of Weka's ordinal learners after "weka:", a plugin,
        a Weka class, a Python class as "module.Name" or "module:Name", or "file.py:Name". Weka's
        flags or `name=value` parameters may follow. The prefixes "occ:" and "pairwise:" use it as
        their base learner, "relabelled:" and "relabelled-absolute:" fit it on monotone labels, and
        "regress:" rounds a Weka learner's regression. An estimator is returned unchanged. A Weka
        class may omit its package, as in "J48".
    folder : path, optional
        The directory of "file.py". By default, the working directory.

    Returns
    -------
    estimator

    Examples
    --------
    >>> make_learner("osdl -B -C MAX")
    OSDL(balanced=True, label_rule='max')
    >>> make_learner("weka:b-osdl -C MAX").command
    'weka.classifiers.misc.OSDL -B -C MAX'
    >>> make_learner("sklearn.tree.DecisionTreeClassifier max_depth=3")
    DecisionTreeClassifier(max_depth=3)
    >>> make_learner("occ:sklearn.svm.SVC C=10")
    OrdinalClassClassifier(estimator=SVC(C=10))
    """
    if not isinstance(learner, str):
        estimator = _validate_estimator(wrap_weka_classifier(learner), learner)
        params = estimator.get_params()
        bases = {k: wrap_weka_classifier(v) for k, v in params.items() if is_weka_classifier(v)}
        return clone(estimator).set_params(**bases) if bases else estimator
    prefix, _, inner = learner.strip().partition(":")
    if inner and prefix in _WRAPPERS:
        class_name, parameters = _WRAPPERS[prefix]
        return getattr(weka_ordinal, class_name)(make_learner(inner, folder), **parameters)
    if inner and prefix == "regress":
        estimator = make_learner(inner, folder)
        if isinstance(estimator, WekaClassifier):
            return estimator.set_params(regress=True)
        if not is_regressor(estimator):
            raise InputError(f"{inner} is neither a Weka learner nor a regressor.")
        return estimator
    name, options = [*learner.split(maxsplit=1), "", ""][:2]
    if name.lower().startswith(_WEKA_PREFIX):
        name = name.lower().removeprefix(_WEKA_PREFIX)
        check_choice("Weka equivalent", name, PAPER_LEARNERS)
        return WekaClassifier(f"{format_weka_command(make_learner(name))} {options}".strip())
    if factory := _find_python_factory(name, Path(folder or ".")):
        return _build_configured(factory, name, options, folder)
    if "." in name or (name.isidentifier() and name[0].isupper()):  # such as J48
        return WekaClassifier(learner.strip())
    names = [*BUILT_IN_LEARNERS, *(_WEKA_PREFIX + name for name in PAPER_LEARNERS)]
    error = make_unknown_name_error("learner", name, [*names, *_find_plugins().names])
    raise InputError(f"{error} Or give a Weka class, such as J48.")


def get_learner_name(learner: Any) -> str:
    """Return the display name of `learner`, a specification or an estimator."""
    learner = wrap_weka_classifier(learner)
    prefix = "regress:" if isinstance(learner, WekaClassifier) and learner.regress else ""
    return prefix + " ".join(str(getattr(learner, "command", learner)).split())


def _find_python_factory(name: str, directory: Path) -> Callable[[], Any] | None:
    if name.lower() in BUILT_IN_LEARNERS:
        class_name, parameters = BUILT_IN_LEARNERS[name.lower()]
        return partial(getattr(weka_ordinal, class_name), **parameters)
    if ":" in name or _is_python_path(name):
        return import_object(name, directory, "learner")
    if not name.startswith("weka.") and name in _find_plugins().names:  # the search is slow
        plugin = _find_plugins()[name]
        return import_object(f"{plugin.module}:{plugin.attr}", directory, "learner")
    return None


def _is_python_path(name: str) -> bool:
    """Return whether `name` starts with an installed Python package, so is not a Java class."""
    package, dot, _ = name.partition(".")
    spec = dot and package.isidentifier() and package != "weka" and find_spec(package)
    return bool(spec and spec.origin)


def _validate_estimator(learner: Any, name: Any) -> Any:
    if isinstance(learner, type):
        raise InputError(f"Pass an estimator, not its class: {learner.__name__}().")
    # An unfitted stacking ensemble hides `predict` unless its final estimator is specified.
    predicts = hasattr(learner, "predict") or is_stacking(find_final_estimator(learner)[0])
    if not (predicts and hasattr(learner, "fit") and hasattr(learner, "get_params")):
        raise InputError(
            f"{name} is not a scikit-learn estimator. It needs fit, predict and get_params, "
            "which a subclass of sklearn.base.BaseEstimator inherits."
        )
    return learner


def _build_configured(
    factory: Callable[..., Any], name: str, options: str, directory: PathLike | None
) -> Any:
    try:
        signature(factory).bind()
    except TypeError, ValueError:
        raise InputError(f"{name} is not a class or a function that needs no arguments.") from None
    learner = _validate_estimator(factory(), name)
    tokens, base_options = split_options(options)
    settings = dict(token.split("=", 1) for token in tokens if "=" in token)
    parameters = parse_flags(learner, name.lower(), [token for token in tokens if "=" not in token])
    parameters |= {key: parse_value(text) for key, text in settings.items()}
    if name.lower() in BUILT_IN_LEARNERS:
        _check_values(factory, name, parameters)
    if "estimator" in learner.get_params(deep=False):
        base = parameters.pop("estimator", None)
        if base_options and base is None and hasattr(learner, "base"):
            base = learner.base.command
        if base is not None:
            base = make_learner(f"{base} {base_options}", directory)
            learner.set_params(estimator=base)  # set early, to validate estimator__*
            parameters["estimator"], base_options = base, ""
    if base_options:
        raise InputError(f"{name} has no base learner to take the options after --.")
    if any(p.kind is p.VAR_KEYWORD for p in signature(factory).parameters.values()):  # as LightGBM
        learner = factory(**parameters)
        if dropped := sorted(parameters.keys() - learner.get_params().keys()):
            raise InputError(f"{name}.get_params() does not report the parameter '{dropped[0]}'.")
        return learner
    for key in parameters:
        check_choice(f"{name} parameter", key, learner.get_params())
    return learner.set_params(**parameters)


def _check_values(factory: Callable[..., Any], name: str, values: dict[str, Any]) -> None:
    """Raise for a value of the wrong type. As text, the "no" of "balanced=no" would be true."""
    for key, parameter in signature(factory).parameters.items():
        if parameter.annotation in _SCALAR_TYPES and not isinstance(values.get(key, 0), Real):
            check_types(f"{name} parameter", {key: values[key]}, {key: parameter.annotation})
    check_types(f"{name} parameter", {"order": values.get("order")}, {"order": Mapping | None})
    if values.get("random_state") is not None:
        check_counts(0, random_state=values["random_state"])
