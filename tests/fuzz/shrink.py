"""Cuts a program down to what shows a finding."""

import ast


def _smaller(text):
    """The program with one statement dropped, or one node replaced by something inside it."""
    tree = ast.parse(text)
    for parent in ast.walk(tree):
        for name, old in ast.iter_fields(parent):
            if isinstance(old, ast.expr):
                options = _inside(old)
            elif isinstance(old, list):
                options = [
                    [*old[:position], *new, *old[position + 1 :]]
                    for position, node in enumerate(old)
                    for new in _replacements(node)
                ]
            else:
                continue
            for option in options:
                setattr(parent, name, option)
                yield ast.unparse(tree) + "\n"
            setattr(parent, name, old)


def _inside(expression):
    if isinstance(expression, ast.Name | ast.Constant):
        return []
    return [child for child in ast.iter_child_nodes(expression) if isinstance(child, ast.expr)]


def _replacements(node):
    if isinstance(node, ast.expr):
        return [[child] for child in _inside(node)]
    return [[], getattr(node, "body", [])] if isinstance(node, ast.stmt | ast.match_case) else []


def _gist(finding):
    return finding.kind, "" if finding.kind.startswith("wrong") else finding.detail.splitlines()[0]


def shrunk(finding, trial):
    """A finding of the same kind, in a program that no single cut makes smaller."""
    tried = set()
    while True:
        for text in _smaller(finding.program.text):
            if text in tried:
                continue
            tried.add(text)
            try:
                found = trial.findings([finding.program._replace(text=text)])
            except Exception:  # most cuts leave no valid program, and CPython says so
                continue
            if found and _gist(found[0]) == _gist(finding):
                finding = found[0]
                break
        else:
            return finding
