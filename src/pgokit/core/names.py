"""Function names and their 64-bit hashes.

Names are bytes inside pgokit, as they are in every file, and `str` only in what users see.
"""

from collections.abc import Iterable
from hashlib import md5

import numpy as np

from pgokit.core.columns import U64

UNIQUE_SUFFIX = b".__uniq."


def to_text(name: bytes) -> str:
    return name.decode("utf-8", "surrogateescape")


def to_bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def guid(name: bytes) -> int:
    """The first 8 bytes of the name's MD5, which is how LLVM identifies a function."""
    return int.from_bytes(md5(name, usedforsecurity=False).digest()[:8], "little")


def guids(names: Iterable[bytes]) -> U64:
    digests = b"".join([md5(name, usedforsecurity=False).digest() for name in names])
    return np.frombuffer(digests, "<u8")[::2].copy()


def canonical_name(name: bytes, *, keep_unique_suffix: bool = True) -> bytes:
    """The name that a compiler looks up: without the suffixes that optimisation added to a copy."""
    if b"." not in name:
        return name
    for suffix in (b".llvm.", b".part.", *(() if keep_unique_suffix else (UNIQUE_SUFFIX,))):
        stem, found, number = name.rpartition(suffix)
        if found and b"." not in number:
            name = stem
    return name
