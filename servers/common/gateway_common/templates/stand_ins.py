"""Undoes the disguise in which the recorder sends a tree that HTML cannot express, such as a link inside a link."""

from selectolax.lexbor import LexborHTMLParser


def restore_elements(tree: LexborHTMLParser) -> None:
    """Turn each `<gateway-element gateway-tag="a">` into an `<a>`, where it stands."""
    for stand_in in reversed(tree.css("gateway-element[gateway-tag]")):  # Inner ones first: inserting copies.
        attributes = stand_in.attributes
        element = tree.create_node(attributes.pop("gateway-tag") or "span")
        for name, value in attributes.items():
            element.attrs[name] = value or ""
        for child in stand_in.iter(include_text=True):
            element.insert_child(child)
        stand_in.replace_with(element)
