"""`model`: a hierarchical model from a formula."""
