"""Heap profiles (MemProf): the model, its file formats, merging and clang's verdicts."""
