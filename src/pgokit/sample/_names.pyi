from collections.abc import Sequence

from pgokit.core.columns import I64, U64, Bool
from pgokit.core.source import Bytes

class NameNumbers:
    """Numbers distinct names and MD5s in order of first sight."""

    def add(self, names: Sequence[bytes | int], places: I64) -> I64:
        """The number of the name at each of these places."""

    def add_packed(self, data: Bytes, starts: I64, places: I64) -> I64:
        """The same for NUL-terminated names. `starts` ends with where the last one ends."""

    def add_digests(self, digests: U64) -> I64: ...
    def holds_packed(self, data: Bytes, starts: I64) -> Bool:
        """Which of these names have been added."""

    def names(self) -> list[bytes | int]: ...
    def sorted_names(self) -> tuple[list[bytes | int], I64]:
        """MD5s by value, then strings; and the place there of each number."""
