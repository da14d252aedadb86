"""The one way in: files and frames to checked rows, with their roles, unit, range and notes."""
