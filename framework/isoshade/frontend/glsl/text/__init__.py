"""From characters to a syntax tree: files, tokens, the preprocessor and the parser."""
