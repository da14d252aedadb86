"""The metrics that have names, and a user's function, each as a `Statistic`."""
