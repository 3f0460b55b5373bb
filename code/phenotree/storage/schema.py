"""What each class stores, under names that do not follow Python's."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any

from phenotree.core.errors import InputError, listing
from phenotree.storage.records import Record


@dataclass(frozen=True)
class StoredSchema:
    """The stored form of one class, as `storable` declares it. Each field is by its stored name."""

    name: str
    cls: type
    required: tuple[str, ...]
    stages: tuple[tuple[str, ...], ...]
    optional: tuple[str, ...]
    #: The Python attribute behind each field.
    attributes: Mapping[str, str]

    def __str__(self) -> str:
        """Spell out all that the format depends on, and nothing of Python's."""
        groups = [("", self.required), *(("| fitted: ", stage) for stage in self.stages)]
        groups.append(("| optional: ", self.optional))
        parts = (title + " ".join(sorted(names)) for title, names in groups if names)
        return " ".join([f"{self.name}:", *parts])

    def record_of(self, instance: Any) -> Record:
        """Return an object's attributes under their stored names."""
        held = _attributes_of(instance)
        present = [name for name, attribute in self.attributes.items() if attribute in held]
        problem = f"The {self.cls.__name__} cannot be saved, since"
        if extra := sorted(held.keys() - self.attributes.values()):
            raise InputError(f"{problem} its @storable schema has no place for {listing(extra)}.")
        if absent := [self.attributes[name] for name in self._absent(present)]:
            raise InputError(
                f"{problem} it lacks {listing(absent)}. If its fit failed, fit it again."
            )
        return Record(self.name, {name: held[self.attributes[name]] for name in present})

    def build(self, values: Mapping[str, Any]) -> Any:
        """Return the object that has these fields. None of the class's own code runs."""
        if unknown := sorted(values.keys() - self.attributes.keys()):
            raise ValueError(f"its {self.name} has the unknown field {listing(unknown)}")
        if absent := self._absent(values):
            raise ValueError(f"its {self.name} lacks the field {listing(absent)}")
        instance: object = object.__new__(self.cls)
        for name, value in values.items():
            object.__setattr__(instance, self.attributes[name], value)
        return instance

    def _absent(self, present: Collection[str]) -> list[str]:
        begun = [n for n, stage in enumerate(self.stages, 1) if any(f in present for f in stage)]
        due = [self.required, *self.stages[: max(begun, default=0)]]
        return [name for group in due for name in group if name not in present]


#: By stored name. A class is here once its module has been imported.
SCHEMAS: dict[str, StoredSchema] = {}
_BY_CLASS: dict[type, StoredSchema] = {}


def storable[Class: type](
    name: str, required: str, /, *, fitted: str | Sequence[str] = (), optional: str = ""
) -> Callable[[Class], Class]:
    """Declare what a class stores, which allows its instances to be saved and loaded.

    Fields are separated by white space. Each is `stored_name`, or `stored_name=attribute` once the
    attribute has been renamed. To change a stored name, or the set of them, takes a migration.
    A `functools.cached_property` is never stored.

    Parameters
    ----------
    name
        The type's name in files.
    required
        The fields that every instance has.
    fitted
        The fields that fitting sets: an instance has all of them or none. A list gives the stages
        of a fit, in order, and an instance may stop after any stage.
    optional
        Fields that may each be absent.

    Examples
    --------
    >>> @storable("Centre", "robust", fitted="mean_=location_")  # doctest: +SKIP
    ... class Centring(BaseEstimator): ...
    """
    stages = [fitted] if isinstance(fitted, str) else fitted
    groups = [[_parse(field) for field in text.split()] for text in (required, *stages, optional)]
    attributes = dict(pair for group in groups for pair in group)
    if len(set(attributes.values())) < sum(map(len, groups)):
        raise TypeError(f"The schema of {name} names a field or an attribute twice.")
    first, *middle, last = (tuple(stored for stored, _ in group) for group in groups)

    def register(cls: Class) -> Class:
        # The same class comes again when a notebook reloads its module.
        if name in SCHEMAS and _path(SCHEMAS[name].cls) != _path(cls):
            raise TypeError(f"{_path(SCHEMAS[name].cls)} is already stored as {name!r}.")
        schema = StoredSchema(name, cls, first, tuple(middle), last, attributes)
        SCHEMAS[name] = _BY_CLASS[cls] = schema
        return cls

    return register


def schema_of(value: object) -> StoredSchema | None:
    """Return the schema of a value's own class. A subclass does not inherit one."""
    return _BY_CLASS.get(type(value))


def _parse(field: str) -> tuple[str, str]:
    stored, _, attribute = field.partition("=")
    return stored, attribute or stored


def _path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _attributes_of(instance: Any) -> dict[str, Any]:
    if is_dataclass(instance) and not hasattr(instance, "__dict__"):
        return {field.name: getattr(instance, field.name) for field in fields(instance)}
    return {
        name: value
        for name, value in vars(instance).items()
        if not isinstance(getattr(type(instance), name, None), cached_property)
    }
