"""What a context can do, and the state that it is in."""
