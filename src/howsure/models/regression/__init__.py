"""Linear regression: the mixed model without groupings, fitted a block of rows at a time."""
