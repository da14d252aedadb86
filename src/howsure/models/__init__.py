"""One file a model: its PyMC definition, and its closed form or reduction."""
