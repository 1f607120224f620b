"""What each of our types writes to a model file.

A type declares its state with `saved_as`: a lasting name, and the keys that it writes. Files hold those and
no attribute or module name, so code can be renamed and moved freely. Every constant that prediction uses
must be among the keys, so that retuning it cannot touch a saved model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

State = dict[str, Any]
Kind = TypeVar("Kind", bound=type)


@dataclass(frozen=True)
class Schema:
    """How one type is written and read.

    Attributes:
        name: What files call the type.
        kind: The type.
        arguments: The constructor's argument behind each key.
        fitted: The attribute behind each key that only `fit` sets.
        optional: The fitted keys that `fit` does not always set.
        upgrades: Each turns a state of one version into that of the next, starting from version 1.
    """

    name: str
    kind: type
    arguments: dict[str, str]
    fitted: dict[str, str]
    optional: frozenset[str]
    upgrades: Sequence[Callable[[State], State]]

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1

    def state_of(self, instance: Any) -> State:
        """The values to write, by key."""
        held, declared = getattr(instance, "__dict__", {}), {*self.arguments.values(), *self.fitted.values()}
        if undeclared := {name for name in held if name.endswith("_")} - declared:
            raise TypeError(f"{self.name} does not declare {sorted(undeclared)} as saved state")
        state = {key: getattr(instance, argument) for key, argument in self.arguments.items()}
        return state | {key: held[attribute] for key, attribute in self.fitted.items() if attribute in held}

    def restore(self, state: State, version: int) -> Any:
        """The object with this state. A key too many or too few is an error, never a half-built object."""
        for upgrade in self.upgrades[version - 1 :]:
            state = upgrade(state)
        expected = self.arguments.keys() | (
            self.fitted.keys() if state.keys() & self.fitted.keys() else set()
        )
        if odd := (state.keys() ^ expected) - self.optional:
            raise ValueError(f"the state of {self.name} has or lacks {sorted(odd)}")
        instance = self.kind(**{argument: state[key] for key, argument in self.arguments.items()})
        for key in state.keys() & self.fitted.keys():
            setattr(instance, self.fitted[key], state[key])
        return instance


SCHEMAS_BY_NAME: dict[str, Schema] = {}
SCHEMAS_BY_TYPE: dict[type, Schema] = {}


def saved_as(
    name: str,
    arguments: str = "",
    *,
    fitted: str = "",
    optional: str = "",
    upgrades: Sequence[Callable[[State], State]] = (),
) -> Callable[[Kind], Kind]:
    """Declare a type's saved state.

    Args:
        name: Its name in files, for ever.
        arguments: The keys of the constructor's arguments, with spaces between them. After renaming an
            argument, write `key=argument`.
        fitted: Likewise for the attributes that `fit` sets.
        optional: Those of them that it may leave unset.
        upgrades: Add one whenever a key comes, goes or changes its meaning.
    """

    def declare(kind: Kind) -> Kind:
        schema = Schema(name, kind, _keys(arguments), _keys(fitted), frozenset(optional.split()), upgrades)
        if (taken := SCHEMAS_BY_NAME.get(name)) and taken.kind.__module__ != kind.__module__:
            raise TypeError(f"Two types are saved as {name}.")
        SCHEMAS_BY_NAME[name] = SCHEMAS_BY_TYPE[kind] = schema
        return kind

    return declare


def _keys(words: str) -> dict[str, str]:
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in words.split()}


def public_state(instance: Any) -> State:
    """What to pickle of a record: its fields, and nothing that it has cached."""
    return {name: value for name, value in vars(instance).items() if not name.startswith("_")}
