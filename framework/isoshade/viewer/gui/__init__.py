"""Dear ImGui over a window's picture, drawn by isoshade. Its files need the extra `gui`."""
