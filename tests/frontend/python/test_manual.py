"""The language's page tells the truth."""

from pathlib import Path

from isoshade.frontend.python import limits

PAGE = (Path(__file__).parents[3] / "docs" / "language.md").read_text("utf-8")


def test_every_limit_is_stated():
    stated = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert stated
    assert [limit for limit in stated if f"| {limit.most:,} |" not in PAGE] == []
