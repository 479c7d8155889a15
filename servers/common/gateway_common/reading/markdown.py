"""A page as Markdown."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.errors import ToolError
from gateway_common.reading.css import select
from gateway_common.reading.links import absolute, document_base
from gateway_common.reading.nodes import ancestors, outermost
from gateway_common.reading.page import Page
from gateway_common.reading.text import UNREAD, without_controls

_MAX_DEPTH = 500
_UNWANTED = ", ".join([*sorted(UNREAD - {"head"}), "svg", "img[src^='data:']"])
_URL_SYNTAX = str.maketrans({" ": "%20", "(": "%28", ")": "%29"})


def find_markdown(page: Page, selector: str | None) -> str:
    tree = page.parse()
    return markdown_of(tree, outermost(select(tree, selector or "body")), page.url)


def markdown_of(tree: LexborHTMLParser, parts: list[LexborNode], url: str | None) -> str:
    """This changes the tree."""
    from html_to_markdown import ConversionOptions, PreprocessingOptions, WarningKind, convert

    _prepare(tree, document_base(tree, url))
    options = ConversionOptions(
        escape_asterisks=True,
        escape_underscores=True,
        compact_tables=True,
        extract_metadata=False,
        hidden_content="all",
        preprocessing=PreprocessingOptions(enabled=False),
        max_depth=_MAX_DEPTH,
    )
    results = [convert(without_controls(part.html or ""), options) for part in parts]
    if any(warning.kind == WarningKind.DEPTH_LIMIT_EXCEEDED for result in results for warning in result.warnings):
        raise ToolError("too_complex", f"Elements are nested over {_MAX_DEPTH} deep. Use extract_text.")
    return without_controls("\n\n".join(filter(None, ((result.content or "").strip() for result in results))))


def _prepare(tree: LexborHTMLParser, base: str | None) -> None:
    for node in tree.css(_UNWANTED):
        node.remove(recursive=False)
    for attribute in ("href", "src"):
        for node in tree.css(f"[{attribute}]"):
            url = absolute(node.attrs.get(attribute) or "", base)
            if url.lower().startswith("javascript:"):
                del node.attrs[attribute]
            else:
                node.attrs[attribute] = url.translate(_URL_SYNTAX)
    # Text must not turn into a tag. The converter's own option for that also escapes every hyphen.
    for holder in tree.css(":lexbor-contains('<')"):
        if not any(each.tag in ("pre", "code", "kbd", "samp") for each in (holder, *ancestors(holder))):
            for text in [child for child in holder.iter(include_text=True) if child.is_text_node]:
                text.replace_with((text.text_content or "").replace("<", "&lt;"))
