"""The models of a mean: of items or clusters, and of estimates with their errors."""
