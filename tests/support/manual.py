"""The manual's pages: their fenced blocks, links and anchors.

A comment on the line before a block, which a reader does not see, says what to do with it:

    <!-- file: NAME -->      it starts that file; Python blocks with no comment continue the last Python file
    <!-- not run: REASON --> it is left alone

`<!-- run by: TEST -->`, anywhere, says that another test runs all the page's blocks.
"""

import re
from functools import cached_property
from typing import NamedTuple

from support.project import ROOT


class Block(NamedTuple):
    line: int
    language: str
    text: str
    file: str | None  # where it is saved
    starts_file: bool
    excuse: str | None


class Page:
    def __init__(self, path):
        self.path = path
        self.text = path.read_text("utf-8")

    def __str__(self):
        return self.path.name

    @cached_property
    def tokens(self):
        from markdown_it import MarkdownIt

        return MarkdownIt().enable("table").parse(self.text)

    @property
    def own_test(self):
        return _marked("run by", self.text)

    @cached_property
    def blocks(self):
        blocks, program = [], "example.py"
        for before, token in zip([None, *self.tokens], self.tokens, strict=False):
            if token.type in ("fence", "code_block"):
                comment = before.content if before and before.type == "html_block" else ""
                named, excuse = _marked("file", comment), _marked("not run", comment)
                if named and token.info == "python":
                    program = named
                file = program if token.info == "python" and not excuse else named
                blocks.append(Block(token.map[0] + 1, token.info, token.content, file, bool(named), excuse))
        return blocks

    @property
    def files(self):
        """Each file's text, once the whole page has been followed."""
        files = {}
        for block in self.blocks:
            add_to_files(files, block)
        return files

    @property
    def links(self):
        tokens = [each for token in self.tokens for each in (token, *(token.children or ()))]
        html = "".join(token.content for token in tokens if token.type.startswith("html_"))
        marked_up = [token.attrs[name] for token in tokens for name in ("href", "src") if name in token.attrs]
        return marked_up + re.findall(r'\b(?:href|src)="([^"]*)"', html)

    @property
    def anchors(self):
        """As GitHub makes them from the headings."""
        pairs = zip(self.tokens, self.tokens[1:], strict=False)
        headings = [title.content for token, title in pairs if token.type == "heading_open"]
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def add_to_files(files, block):
    if block.file:
        continues = block.file in files and not block.starts_file
        files[block.file] = f"{files[block.file]}\n{block.text}" if continues else block.text


def _marked(key, text):
    match = re.search(rf"^<!-- {key}: (\S.*) -->$", text, re.MULTILINE)
    return match and match[1]


README = Page(ROOT / "README.md")
TOPICS = [Page(path) for path in sorted((ROOT / "docs").glob("*.md"))]
PAGES = [README, *TOPICS]
