"""The records of the file format."""
