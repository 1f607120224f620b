"""Saving a fitted model, and loading it without running code from the file."""

import json
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from ... import __version__
from ..._errors import InputError, Setting
from .._atomic import PathLike, atomic_write, require_writable
from ._types import stored_name, trusted_names

if TYPE_CHECKING:
    from ...estimators._base import ConformalEstimator
    from ...streams._forecasts import ForecastIntervals
    from ...streams._monitor import Monitor

# Each type versions its own state, so this changes only with the layout of the file.
FORMAT = 2
HEADER = "tightsplit.json"
_MOST_BYTES = 8 * 2**30
_MOST_HEADER_BYTES = 256 * 2**20
_FOUNDATIONS = ("numpy", "pandas", "scipy", "skops")


class ModelFileError(InputError):
    """A model cannot be saved, or a file cannot be loaded as one. The message says what to do."""


def save(
    model: "ConformalEstimator | ForecastIntervals | Monitor",
    path: PathLike,
    metadata: Mapping[str, Any] | None = None,
) -> None:
    """Write a fitted model to one file, which is complete or not there.

    The model is read back first, so a file that would not predict the same is never written.

    Args:
        model: A fitted tightsplit estimator, a `ForecastIntervals` or a `Monitor`.
        path: Where to write.
        metadata: Anything that JSON can hold. `load_metadata` gives it back.
    """
    from sklearn.utils.validation import check_is_fitted

    from ._format2 import Reader, Writer
    from ._probes import make_probe

    if not _is_conformal(model):
        raise TypeError(
            f"save takes a fitted tightsplit estimator and then a path; got {type(model).__name__}."
        )
    check_is_fitted(_predicting(model) or model)
    require_writable(path)
    header: dict[str, Any] = {"format": FORMAT, "tightsplit": __version__, "metadata": dict(metadata or {})}
    try:
        json.dumps(header)
    except (TypeError, ValueError) as error:
        raise ModelFileError(f"The metadata must be plain JSON: {error}.") from error
    try:
        writer = Writer({"model": model, "probe": (inner := _predicting(model)) and make_probe(inner)})
        packages = sorted(
            writer.packages - sys.stdlib_module_names - {"sklearn", "tightsplit", *_FOUNDATIONS}
        )
        header["versions"] = _versions(["scikit-learn", *_FOUNDATIONS, *packages])
        with ZipFile(content := BytesIO(), "w") as zipped:
            for name, member in ({HEADER: json.dumps(header, indent=1)} | writer.members).items():
                zipped.writestr(ZipInfo(name), member, ZIP_DEFLATED, compresslevel=1)  # with no date
            _require_size(zipped)
        if _rebuild(Reader(ZipFile(content)))[1] is False:
            raise ValueError("read back, it does not predict the same")
    except Exception as error:
        raise ModelFileError(
            f"Cannot save this model to {path}: {str(error).rstrip('.')}. A model file holds arrays, plain "
            "values, and importable classes and functions, but no lambdas."
        ) from error
    with atomic_write(path) as stream:
        stream.write(content.getbuffer())


def load(path: PathLike, trusted: Iterable[Any] = ()) -> Any:
    """Read a model that `save` wrote, and check that it predicts as it did then.

    Args:
        path: The model file.
        trusted: Further classes and functions that the file may use, or their full names. Their code
            runs, so list only what you would import yourself.

    Returns:
        The fitted estimator.

    Raises:
        ModelFileError: If the file is damaged, foreign or newer, holds a type that is not trusted, or
            cannot be shown to predict the same with the libraries now installed.
    """
    from ._format2 import NewerFileError
    from ._safety import UnsafeStructureError

    allowed = trusted_names() | _names(trusted)
    with _opened(path) as (zipped, header):
        reader = _reader(zipped, header)
        _require_trusted(path, reader.type_names - allowed, header)
        saved = header["versions"]
        changed = {name: now for name, now in _versions(saved).items() if now != saved[name]}
        try:
            model, alike = _rebuild(reader)
        except (BadZipFile, zlib.error, MemoryError):
            raise
        except NewerFileError:
            raise ModelFileError(_newer(path, header)) from None
        except UnsafeStructureError as error:
            raise ModelFileError(f"{path} is damaged or was tampered with: {error}.") from error
        except Exception as error:
            problem = f"no longer works ({type(error).__name__}: {error})"
            raise ModelFileError(_changed(path, problem, saved, changed)) from error
    if alike is False:
        raise ModelFileError(_changed(path, "no longer predicts as it did", saved, changed))
    if (
        alike is None
        and _predicting(model)
        and (predicting := {name: changed[name] for name in changed if name not in _FOUNDATIONS})
    ):
        problem = "takes inputs that could not be made up, so nothing shows that it predicts as it did"
        raise ModelFileError(_changed(path, problem, saved, predicting))
    if "scikit-learn" in changed:
        from ...fitting._parts import add_new_settings

        add_new_settings(model)
    return model


def untrusted_types(path: PathLike) -> list[str]:
    """The names that `load` must be given as `trusted` for this file. Nothing is built."""
    with _opened(path) as (zipped, header):
        return sorted(_reader(zipped, header).type_names - trusted_names())


def load_metadata(path: PathLike) -> dict[str, Any]:
    """Read a model file's metadata. The model itself is not read.

    Args:
        path: A file that `save` wrote.

    Returns:
        The metadata that was given to `save`.
    """
    with _opened(path) as (_, header):
        return dict(header["metadata"])


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[ZipFile, dict[str, Any]]]:
    """The archive and its header. Whatever goes wrong in reading them is the file's fault."""
    foreign = f"{path} is not a tightsplit model file. Make one with `tightsplit fit` or `tightsplit.save`."
    with Path(path).open("rb") as stream:
        if HEADER.encode() not in stream.read(64):  # the header is the first member
            raise ModelFileError(foreign)
        try:
            with ZipFile(stream) as zipped:
                _require_size(zipped)
                header = json.loads(zipped.read(HEADER))
                if header["format"] > FORMAT:
                    raise ModelFileError(_newer(path, header))
                yield zipped, header
        except (ModelFileError, MemoryError):
            raise
        except Exception as error:
            raise ModelFileError(
                f"{path} is cut short or damaged ({error}). Copy or save it again."
            ) from error


def _reader(zipped: ZipFile, header: dict[str, Any]) -> Any:
    if header["format"] == 1:
        from ._format1 import Format1Reader

        return Format1Reader(zipped)
    from ._format2 import Reader

    return Reader(zipped)


def _rebuild(reader: Any) -> tuple[Any, bool | None]:
    """The model, and whether it answers its probe as before; None if it has no probe."""
    from ._safety import UnsafeStructureError

    content = reader.read()
    model, probe = content["model"], content["probe"]
    if not _is_conformal(model):
        raise UnsafeStructureError("it holds no tightsplit estimator")
    return model, None if probe is None else probe.holds_for(_predicting(model))


def _is_conformal(model: Any) -> bool:
    if _predicting(model) is not None:
        return True
    from ...streams._forecasts import ForecastIntervals

    return isinstance(model, ForecastIntervals)


def _predicting(saved: Any) -> Any:
    """The estimator that a file holds, if any. Forecast intervals are our own arrays, and need no probe."""
    from ...estimators._base import ConformalEstimator

    if isinstance(saved, ConformalEstimator):
        return saved
    from ...streams._monitor import Monitor

    return saved.model if isinstance(saved, Monitor) and isinstance(saved.model, ConformalEstimator) else None


def _require_size(zipped: ZipFile) -> None:
    for member in zipped.infolist():
        if member.filename == HEADER and member.file_size > _MOST_HEADER_BYTES:
            raise ModelFileError(f"A model file's metadata takes at most {_MOST_HEADER_BYTES >> 20} MiB.")
    if sum(member.file_size for member in zipped.infolist()) > _MOST_BYTES:
        raise ModelFileError(f"A model file holds at most {_MOST_BYTES >> 30} GiB once unpacked.")


def _names(trusted: Iterable[Any]) -> set[str]:
    items: Iterable[Any] = [trusted] if isinstance(trusted, str) or callable(trusted) else trusted
    return {item if isinstance(item, str) else stored_name(item.__module__, item.__name__) for item in items}


def _require_trusted(path: PathLike, unknown: set[str], header: dict[str, Any]) -> None:
    if any(name.startswith("tightsplit.") for name in unknown):
        raise ModelFileError(_newer(path, header))
    if unknown:
        raise ModelFileError(
            f"{path} holds types that are not trusted: {', '.join(sorted(unknown))}. Loading them runs "
            "their code.",
            *("If you trust them and the file, pass ", Setting("trusted", sorted(unknown)), "."),
        )


def _newer(path: PathLike, header: dict[str, Any]) -> str:
    return (
        f"{path} was saved by tightsplit {header.get('tightsplit')} in a newer format than tightsplit "
        f"{__version__} reads. Upgrade tightsplit."
    )


def _versions(packages: Iterable[str]) -> dict[str, str | None]:
    return {package: _version(package) for package in packages}


def _version(package: str) -> str | None:
    for distribution in (package, f"{package}-cpu"):  # as XGBoost's smaller build is called
        with suppress(PackageNotFoundError):
            return version(distribution)
    return None


def _changed(path: PathLike, problem: str, saved: dict[str, Any], changed: dict[str, str | None]) -> str:
    if not changed:
        return f"The model in {path} {problem}. The file or code that it trusts has changed; fit it again."
    then = ", ".join(f"{name} {saved[name]}" for name in changed)
    now = ", ".join(f"{name} {changed[name] or 'missing'}" for name in changed)
    pins = " ".join(f"{name}=={saved[name]}" for name in changed if saved[name])
    return (
        f"The model in {path} {problem}. It was saved with {then}, and this is {now}. "
        f"Install {pins}, or fit it again."
    )
