"""What can go wrong with a sample's call stack."""

from enum import StrEnum


class Mishap(StrEnum):
    """What the unwinder met. The first two cost the sample; the others only some of its contexts."""

    NO_STACK = "no call stack"
    NO_FRAME = "in a prologue or epilogue"
    EXTERNAL_LEAF = "samples whose leaf frame is outside the binary"
    CUT_STACK = "stacks cut at an invalid return address"
    MISSED_FRAME = "calls that the stack has no frame for"
    UNPAIRED_EXTERNAL = "traces broken by an unpaired jump out of the binary, such as an interrupt"
    IMPOSSIBLE_RANGE = "traces broken by an invalid range"


DROPS_SAMPLE = (Mishap.NO_STACK, Mishap.NO_FRAME)
