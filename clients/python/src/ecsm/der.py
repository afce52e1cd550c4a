"""A little DER: to write keys on curves that `cryptography` lacks, and to tell files apart."""

INTEGER, BIT_STRING, OCTET_STRING, OID, SEQUENCE = 0x02, 0x03, 0x04, 0x06, 0x30


def element(tag: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    if len(content) < 0x80:
        return bytes([tag, len(content)]) + content
    length = len(content).to_bytes((len(content).bit_length() + 7) // 8, "big")
    return bytes([tag, 0x80 | len(length)]) + length + content


def integer(value: int) -> bytes:
    """Encodes a value that is not negative."""
    return element(INTEGER, value.to_bytes(value.bit_length() // 8 + 1, "big"))


def split(data: bytes) -> tuple[int, bytes, bytes] | None:
    """Returns the first element's tag and content and what follows it, or None if there is none."""
    if len(data) < 2:
        return None
    start, length = 2, data[1]
    if length >= 0x80:
        start += length - 0x80
        length = int.from_bytes(data[2:start], "big")
    end = start + length
    return (data[0], data[start:end], data[end:]) if end <= len(data) else None


def outline(data: bytes) -> tuple[list[int], bytes]:
    """Returns the tags in the SEQUENCE that `data` starts with, and the bytes after it.

    There are no tags if it starts with anything else, or with more than ten elements.
    """
    outer = split(data)
    if not outer or outer[0] != SEQUENCE:
        return [], data
    tags: list[int] = []
    content = outer[1]
    while len(tags) < 10 and (inner := split(content)):
        tags.append(inner[0])
        content = inner[2]
    return ([], data) if content else (tags, outer[2])
