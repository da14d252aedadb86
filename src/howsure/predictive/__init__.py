"""A model's own predictive uncertainty: ensembles, and the instances of a segmentation."""
