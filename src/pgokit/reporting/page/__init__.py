"""The HTML report: one file, with its data, style and scripts inside it."""
