"""What stands behind buffers, textures and targets: the state that the rest of isoshade works with."""
