"""GCC's AutoFDO profiles, in the gcov container."""

from pgokit.sample.formats.gcov.reading import decode
from pgokit.sample.formats.gcov.writing import encode

__all__ = ["decode", "encode"]
