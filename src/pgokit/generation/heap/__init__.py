"""Raw heap dumps and their binaries to a heap profile."""
