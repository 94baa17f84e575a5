"""Markdown as a tree from which the page builds elements, so that no HTML is ever parsed.

A node is a string, or a list of its tag, its attributes and its children.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_MAX_DEPTH = 20
_SAFE_LINK = re.compile("https?://|mailto:", re.IGNORECASE)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return bool(_SAFE_LINK.match(url))


# An image would be fetched without a click, and a reference that is defined would vanish.
_PARSER = _Parser("js-default", {"html": False, "maxNesting": _MAX_DEPTH}).disable(
    ["image", "reference"]
)


@lru_cache(maxsize=16)
def tree(text: str) -> list[object]:
    tokens = _PARSER.parse(text)
    if any(each.level > _MAX_DEPTH for token in tokens for each in token.children or ()):
        return [["pre", {}, text]]  # emphasis, unlike blocks, may nest without end
    return list(_children(SyntaxTreeNode(tokens)))


def _children(parent: SyntaxTreeNode) -> Iterator[object]:
    for node in parent.children:
        match node.type:
            case "text":
                yield node.content
            case "softbreak" | "hardbreak":
                yield ["br", {}]
            case "code_inline":
                yield ["code", {}, node.content]
            case "fence" | "code_block":
                yield ["pre", {}, node.content]
            case _ if node.type == "inline" or node.hidden:
                yield from _children(node)
            case _:
                kept = {key: node.attrs[key] for key in ("href", "start") if key in node.attrs}
                yield [node.tag, kept, *_children(node)]
