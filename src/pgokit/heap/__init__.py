"""Heap profiles: the model, its formats and its transforms."""
