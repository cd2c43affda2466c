"""Convert tensors and data frame columns to NumPy arrays and lists, without importing their libraries."""

from typing import Any


def is_tensor(value: Any) -> bool:
    return hasattr(type(value), "detach") and hasattr(value, "requires_grad")


def is_series(value: Any) -> bool:
    """Return whether `value` is a column of a data frame of any library that narwhals supports."""
    if not hasattr(type(value), "to_numpy"):
        return False
    from narwhals.dependencies import is_into_series

    return is_into_series(value)


def unwrap_array(value: Any) -> Any:
    """Convert a PyTorch tensor to an array, a list of tensors to a list of arrays, and a series to a list.

    A tensor may require gradients or be on a GPU. Any other `value` is returned unchanged.
    """
    if isinstance(value, list | tuple) and value and is_tensor(value[0]):
        return list(map(unwrap_array, value))
    if is_tensor(value):
        return value.detach().cpu().to_dense().double().numpy()  # NumPy has no bfloat16.
    if is_series(value):
        import narwhals

        return narwhals.from_native(value, series_only=True).to_list()
    return value


def get_row_labels(value: Any) -> list[Any] | None:
    """Return the index of a pandas-like series or data frame, or None if `value` has no index."""
    return list(value.index) if hasattr(type(value), "iloc") else None
