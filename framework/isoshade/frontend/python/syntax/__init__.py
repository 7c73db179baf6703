"""What each Python statement and expression means."""
