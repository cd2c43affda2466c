"""Dispatch on other libraries' objects by duck typing, so that none of those libraries is imported."""

from collections.abc import Callable, Iterable
from typing import Any

from index_builder.errors import InputError

NOT_FITTED = "the model is not fitted. Train it first."

type Predicate = Callable[[Any], bool]
type Adapter = tuple[Predicate, Callable[..., Any] | str]
"""A predicate and an extractor. In place of the extractor, a string is the error message for such objects."""


def apply_adapters(adapters: Iterable[Adapter], source: Any, *arguments: Any) -> Any:
    """Return `extractor(source, *arguments)` for the first adapter that matches `source`, or None."""
    for predicate, extractor in adapters:
        if predicate(source):
            if isinstance(extractor, str):
                raise InputError(extractor)
            return extractor(source, *arguments)
    return None


def has_attributes(*names: str) -> Predicate:
    return lambda model: all(hasattr(model, name) for name in names)


def is_topica_model(model: Any) -> bool:
    """Check the class, because the attributes of an unfitted instance raise RuntimeError."""
    return any(base.__module__.partition(".")[0] == "topica" and hasattr(base, "fit") for base in type(model).__mro__)


def get_fitted_attribute(model: Any, name: str) -> Any:
    """Return an attribute that training sets. Before training it is missing, is None or raises RuntimeError."""
    try:
        value = getattr(model, name, None)
    except RuntimeError as error:
        raise InputError(NOT_FITTED) from error
    if value is None:
        raise InputError(NOT_FITTED)
    return value
