"""Writes the type stubs and the reference page: `python -m scripts.reference`."""

from . import generated_files

for path, text in generated_files().items():
    path.write_text(text, encoding="utf-8")
