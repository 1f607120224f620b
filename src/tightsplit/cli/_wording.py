"""The library's settings as the command line spells them."""

from .._errors import Setting, quoted

_OPTIONS = {
    "ConformalRegressor": "a split, without --cv",
    "CrossConformalRegressor": "--cv",
    "OnlineConformalRegressor": "--adaptive",
    "confidence_level": "--level",
    "label": "--class",
    "deployment_X": "--deployment",
    "interval_shape": "--shape",
    "prediction": "--prediction-column",
    "probabilities": "--probability-columns",
    "classes": "a data frame that has the classes as its column names",
    "sample_weight": "--weight",
    "target_bounds": "--lower-bound and --upper-bound",
    "update": "`predict` in its table",
}
_KEYWORDS = ("interval_shape", "split", "task")


def as_option(setting: Setting) -> str:
    """A setting as it is typed.

    Examples:
        >>> as_option(Setting("skip_rows", [2, 7])), as_option(Setting("missing", ["-999"]))
        ('--skip-rows 2,7', "--missing='-999'")
    """
    name, value = setting.name, setting.value
    option = _OPTIONS.get(name, f"--{name.replace('_', '-')}")
    if value is None:
        return option
    if name == "header_row" and value == 0:
        return "--no-header"
    if name == "trusted":
        return " ".join(f"--trust {kind}" for kind in value)
    values = value if isinstance(value, list) else [value]
    typed = ",".join(map(str if name in _KEYWORDS else quoted, values))
    return f"{option}={typed}" if name == "missing" else f"{option} {typed}"  # it may start with a minus
