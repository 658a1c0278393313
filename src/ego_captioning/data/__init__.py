"""Finding photos, sampling videos, and reading data sets of captions."""
