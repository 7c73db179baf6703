"""What a driver creates: images, targets, programs and vertex arrays."""
