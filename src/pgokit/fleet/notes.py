"""Warnings about single inputs, each kind given once however many inputs it is true of."""

import re
from collections.abc import Iterable

from pgokit.core.errors import warn

_NUMBERS = r"\d[\d,.]*( \w+)?"


class Notes:
    def __init__(self) -> None:
        # By its wording without the input's name and any numbers: the first message, and how many inputs.
        self._notes: dict[str, tuple[str, int]] = {}

    def add(self, name: str, messages: Iterable[str]) -> None:
        own: set[str] = set()
        for message in messages:
            wording = re.sub(_NUMBERS, "", message.removeprefix(name))
            # Two alike about one input, such as one for each binary, are both worth giving.
            while wording in own:
                wording += "\n"
            own.add(wording)
            self._count(wording, message, 1)

    def absorb(self, later: "Notes") -> None:
        for wording, (message, inputs) in later._notes.items():
            self._count(wording, message, inputs)

    def report(self) -> None:
        for message, inputs in self._notes.values():
            more = f" (and likewise {inputs - 1:,} more input{'s' * (inputs > 2)})"
            warn(message + more * (inputs > 1))

    def _count(self, wording: str, message: str, inputs: int) -> None:
        first, earlier = self._notes.get(wording, (message, 0))
        self._notes[wording] = first, earlier + inputs
