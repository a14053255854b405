"""Bytes to text, where nothing says which encoding they are in."""


def encoding_of(data: bytes) -> str | None:
    """The name of the codec that these bytes are likeliest to be in, or None if they are not text."""
    import chardet

    guess = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) or 1, compat_names=False
    )
    return guess["encoding"]


def decode(data: bytes) -> str:
    """The text of some bytes. A byte that does not fit their encoding costs one character."""
    return data.decode(encoding_of(data) or "utf-8", "replace")
