"""User-facing errors and warnings, and helpers that format their messages."""

from collections.abc import Collection, Hashable, Iterable
from difflib import get_close_matches
from string.templatelib import Template
from typing import Any

from weka_ordinal.common.messages import Message, Option


class WekaOrdinalError(Exception):
    """Base class of the errors that this package raises."""

    def __init__(self, message: str | Template = "") -> None:
        super().__init__(Message(message))


class InputError(WekaOrdinalError, ValueError):
    """A file, a table or an option is invalid."""


class WekaError(WekaOrdinalError, RuntimeError):
    """Java or a Weka package is missing, or Weka raised an exception."""


class InputWarning(UserWarning):
    """The operation continued, but part of the input was dropped or imputed."""


class MissingValueWarning(InputWarning):
    """A learner dropped or imputed rows with a missing value."""


class AbstentionWarning(InputWarning):
    """The training rows cannot guarantee the requested error rate, so nothing is predicted."""


class UnseenLevelWarning(InputWarning):
    """An unordered column has a level that did not occur in the training rows."""


def format_option(name: str, value: Any = ...) -> Message:
    """Return a reference to option `name`, to interpolate into a message's template string.

    >>> format_option("target"), format_option("bins", [10, 20])
    ('`target=`', '`bins=[10, 20]`')
    """
    return Message(Option(name, value))


def format_list(values: Iterable[object], max_items: int = 12) -> str:
    """Join `values` with commas, and truncate the list after `max_items`.

    >>> format_list("abcde", max_items=3)
    'a, b, c and 2 more'
    """
    texts = [str(value) for value in values]
    suffix = f" and {len(texts) - max_items:,} more" if len(texts) > max_items else ""
    return ", ".join(texts[:max_items]) + suffix


def make_unknown_name_error(noun: str, name: object, valid_names: Iterable[object]) -> InputError:
    """Return the error for a `name` that is not in `valid_names`, suggesting the closest one."""
    names = [*map(str, valid_names)]
    matches = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean '{matches[0]}'?" if matches else ""
    return InputError(f"There is no {noun} '{name}'.{hint} Choose from: {format_list(names, 20)}.")


def check_choice(noun: str, name: object, valid_names: Collection[object]) -> None:
    if not isinstance(name, Hashable) or name not in valid_names:
        raise make_unknown_name_error(noun, name, valid_names)


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, which is pluralized unless `count` is 1.

    >>> format_count(1, "row"), format_count(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
