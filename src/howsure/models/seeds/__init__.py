"""The mixed model of a seed study."""
