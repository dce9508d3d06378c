"""Writes a profile for other tools."""

# Each format with the suffixes that stand for it.
FORMATS = {
    "pprof": (".pb.gz", ".pprof", ".pb"),
    "folded": (".folded", ".collapsed"),
    "csv": (".csv",),
    "parquet": (".parquet",),
}
TABLES = ("stacks", "functions", "lines", "calls")
