"""What a driver creates: memory, buffers, images, targets and pipelines."""
