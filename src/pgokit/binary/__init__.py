"""A program on disk: ELF, DWARF, instructions and pseudo probes."""
