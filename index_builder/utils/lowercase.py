"""Lower-casing as Java Palmetto does it."""


def lowercase_like_java(text: str) -> str:
    """Lower-case one code point at a time. `str.lower` alone gives a final Σ another letter, and İ two."""
    return text.replace("Σ", "σ").replace("İ", "i").lower()
