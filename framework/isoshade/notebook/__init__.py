"""A live scene in a notebook. Its files need the extra `notebook`."""
