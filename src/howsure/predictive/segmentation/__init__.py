"""The shapes behind `instances`, and what it returns."""
