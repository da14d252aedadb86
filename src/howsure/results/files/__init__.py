"""The file that a Result is saved in."""
