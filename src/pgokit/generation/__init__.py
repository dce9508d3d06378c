"""From a recording and a binary to a profile."""
