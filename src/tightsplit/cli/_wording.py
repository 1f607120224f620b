"""The library's sentences, with the options that stand for its classes and arguments."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..report import Page

_AS_OPTIONS = {
    "a CrossConformalRegressor": "a model fitted with --cv",
    "a OnlineConformalRegressor": "an --adaptive model",
    "an OnlineConformalRegressor": "an --adaptive model",
    "An online model": "An --adaptive model",
    "CrossConformalRegressor": "--cv 10",
    "OnlineConformalRegressor": "--adaptive",
    "Use ConformalRegressor": "Leave out --cv",
    "reach update, one at a time": "are in the table given to `predict`",
    "label in y": "true value",
    "min_calibration_size": "--min-calibration-size",
    "coverage_tolerance": "--coverage-tolerance",
    "lower_tail_share": "--lower-tail-share",
    'interval_shape="asymmetric"': "--shape asymmetric",
    "interval_shape": "--shape",
    "confidence_level": "--level",
    "false_alarm_rate": "--false-alarm-rate",
    "target_bounds": "--lower-bound and --upper-bound",
    "likelihood_ratio": "--likelihood-ratio",
    "deployment_X": "--deployment",
    "sample_weight": "--weight",
    "in load(trusted=[...]) or with --trust": "with --trust",
}
_PHRASE = re.compile(
    r"(?<!\w)'[^'\n]*'(?!\w)"  # users' text is quoted, and stays as it is; so do the names of files
    rf"|(?<![\w'/\\])(?:{'|'.join(map(re.escape, _AS_OPTIONS))})(?![\w/\\]|\.\w)"
)
_BAD_PARAMETER = re.compile(r"The '(\w+)' parameter of \w+ must")  # scikit-learn's words


def in_options(text: str) -> str:
    """A message or summary in the words of the command line.

    Examples:
        >>> in_options("Set min_calibration_size for 'my sample_weight'.")
        "Set --min-calibration-size for 'my sample_weight'."
    """
    text = _BAD_PARAMETER.sub(r"--param \1 must", text)
    return _PHRASE.sub(lambda found: _AS_OPTIONS.get(found[0], found[0]), text)


def sentences_in_options(value: Any) -> Any:
    """The same for each whole sentence in a result."""
    if isinstance(value, dict):
        return {key: sentences_in_options(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [sentences_in_options(item) for item in value]
    return in_options(value) if isinstance(value, str) and value.endswith(".") else value


def page_in_options(page: "Page") -> "Page":
    """The same for a report."""
    sections = [replace(part, paragraphs=sentences_in_options(part.paragraphs)) for part in page.sections]
    return replace(page, points=sentences_in_options(page.points), sections=sections)
