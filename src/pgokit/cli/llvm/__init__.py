"""The commands that stand in for llvm-profgen and llvm-profdata."""
