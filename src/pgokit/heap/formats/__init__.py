"""The raw, indexed and YAML forms of heap profiles."""
