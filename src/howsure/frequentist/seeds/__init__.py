"""The analysis of variance and the confidence intervals of a seed study."""
