"""Raw heap dumps and their binaries to a heap profile."""

from pgokit.generation.heap.pipeline import build_heap_profile

__all__ = ["build_heap_profile"]
