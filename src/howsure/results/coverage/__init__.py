"""What `coverage` returns, and how it judges intervals."""
