"""The starters, converters for the authors' files, and publishing."""
