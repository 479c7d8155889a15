"""Reads the names of keys as people write them."""

_NAMES = (
    *("Alt", "Control", "ControlOrMeta", "Meta", "Shift", "CapsLock"),
    *("Backspace", "Delete", "Enter", "Escape", "Insert", "Space", "Tab"),
    *("ArrowDown", "ArrowLeft", "ArrowRight", "ArrowUp", "End", "Home", "PageDown", "PageUp"),
    *(f"F{number}" for number in range(1, 13)),
)
_SPELLINGS = {
    **{name.lower(): name for name in _NAMES},
    **{way.lower(): f"Arrow{way}" for way in ("Up", "Down", "Left", "Right")},
    "cmd": "Meta",
    "command": "Meta",
    "ctrl": "Control",
    "del": "Delete",
    "esc": "Escape",
    "option": "Alt",
    "return": "Enter",
}


def key_names(combination: str) -> str:
    """Playwright's spelling of a key or a combination, such as Control+PageDown for "ctrl + page down"."""
    parts = [part.strip() or part for part in combination.split("+")]
    return "+".join(_SPELLINGS.get(part.lower().replace(" ", "").replace("_", ""), part) for part in parts)
