"""File names that every system accepts and tells apart."""

import os
import unicodedata


def folded(name: str) -> str:
    """Equal for two names that Windows or macOS would take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def shortened(name: str, length: int) -> str:
    """Cut to a number of bytes, between characters."""
    while name and len(os.fsencode(name)) > length:
        name = name[:-1]
    return name
