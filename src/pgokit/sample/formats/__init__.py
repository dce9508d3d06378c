"""The file formats of sample profiles."""
