"""Reading DWARF: its units, the functions in them, and their line tables."""
