"""Commands on their way to the queues, and results on their way back."""
