"""Races pgokit against LLVM. Run `python -m benchmarks --help`."""
