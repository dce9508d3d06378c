"""What every other package stands on: errors, files, names and hash tables."""
