"""The migration from format version 1."""
