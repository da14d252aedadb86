"""What follows from a fitted Result: differences, means, effects and predictions."""
