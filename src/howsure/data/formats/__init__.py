"""Files to frames. A format knows its own layout, and nothing of the question that is asked."""
