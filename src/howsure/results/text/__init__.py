"""What each analysis prints."""
