"""What a driver creates: images, targets and programs."""
