"""Picture files: the one reader behind textures, channels and references, and the writers."""
