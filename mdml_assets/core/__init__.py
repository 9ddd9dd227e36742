"""The study's schema, the home folder, hashing and errors."""

__version__ = "0.2.0"
