"""LLVM packs several small numbers into one DWARF discriminator. These take them out again."""

import numpy as np

from pgokit.core.columns import U32

_PROBE_MARK = 0x7
_PROBE_HAS_BASE = 1 << 28


def base_discriminators(packed: U32) -> U32:
    """What tells apart the blocks of one line. Where a call's probe took its place, the probe's number."""
    is_probe = (packed & _PROBE_MARK == _PROBE_MARK) & (packed > _PROBE_MARK)
    of_probe = np.where(packed & _PROBE_HAS_BASE, packed >> 16 & 0x7, probe_numbers(packed))
    return np.where(is_probe, of_probe, _first_component(packed))


def duplication_factors(packed: U32) -> U32:
    """How many iterations of the source loop one pass through unrolled or vectorised code stands for."""
    first_width = np.where(packed & 1, 1, np.where(packed & 0x40, 14, 7)).astype(np.uint32)
    return np.maximum(_first_component(packed >> first_width), 1)


def probe_numbers(packed: U32) -> U32:
    return np.where(packed & _PROBE_HAS_BASE, packed >> 3 & 0x1FFF, packed >> 3 & 0xFFFF)


def _first_component(packed: U32) -> U32:
    """A component is a set bit for zero, or a clear bit, five low bits, a "more" bit and seven high bits."""
    low, high = packed >> 1 & 0x1F, packed >> 2 & 0xFE0
    return np.where(packed & 1, 0, np.where(packed & 0x40, high | low, low))
