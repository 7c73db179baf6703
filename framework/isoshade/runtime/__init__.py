"""A device's command list: its batches, the memory that they use, and what a failed one loses."""
