"""What the text of a function asks of the Python around it."""

import ast
from typing import TypeAlias

from gpuopt.dfssl.sources import FunctionNode

Chains: TypeAlias = dict[str, "Chains"]
"""Names, each with the attributes that are read from it."""

WHOLE: Chains = {"": {}}
"""Among the attributes of a value that is passed on, so that any of its data may be read."""


def imports_in(function: FunctionNode) -> list[tuple[ast.stmt, ast.alias]]:
    nodes = (node for node in ast.walk(function) if isinstance(node, ast.Import | ast.ImportFrom))
    return [(node, alias) for node in nodes for alias in node.names]


def chains_in(function: FunctionNode) -> Chains:
    found: Chains = {}

    def attributes_of(node: ast.expr) -> Chains:
        if isinstance(node, ast.Attribute):
            return attributes_of(node.value).setdefault(node.attr, {})
        return found.setdefault(node.id, {}) if isinstance(node, ast.Name) else {}

    body = function.body if isinstance(function.body, list) else [ast.Expr(function.body)]
    for node in (node for statement in body for node in ast.walk(statement)):
        for child in () if isinstance(node, ast.Attribute) else ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                attributes_of(child).update(WHOLE)
    return found
