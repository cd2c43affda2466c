"""The public exceptions. Those defined here are the `Palmetto` client's, with their names in palmettopy 3.3."""

from typing import Literal

from index_builder.errors import BadIndexError, InputError, PalmettoError, PalmettoWarning

__all__ = [
    "BadIndexError",
    "CoherenceTypeNotAvailable",
    "EndpointDown",
    "InputError",
    "PalmettoError",
    "PalmettoWarning",
    "WrongContentType",
]

FailureKind = Literal["timeout", "refused", "status", "reply", "unreachable", "no index"]


class CoherenceTypeNotAvailable(InputError):
    """`get_coherence` was given a name that is not in `Palmetto.all_coherence_types`."""

    def __init__(self, coherence: str) -> None:
        super().__init__(coherence)
        self.coherence = coherence

    def __str__(self) -> str:
        return f"Unknown coherence type {self.coherence!r}. Choose one of Palmetto.all_coherence_types, such as 'cv'."


class EndpointDown(PalmettoError):
    """A request got no usable reply. `kind` is the cause. If that is "status", `status` is the HTTP status."""

    def __init__(
        self, endpoint: str, message: str = "", kind: FailureKind = "unreachable", status: int | None = None
    ) -> None:
        super().__init__(message or endpoint)
        self.endpoint = endpoint
        self.kind = kind
        self.status = status


class WrongContentType(InputError):
    """`content_type` was neither "text" nor "bytes"."""

    def __init__(self, content_type: str) -> None:
        super().__init__(content_type)
        self.content_type = content_type

    def __str__(self) -> str:
        return f"Unknown content type {self.content_type!r}. Choose 'text' or 'bytes'."


def __dir__() -> list[str]:
    return __all__
