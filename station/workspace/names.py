"""Object names, and the folders that stand for them on any file system."""

import re
import unicodedata
from urllib.parse import unquote

from station.errors import StationError

MAX_FOLDER_BYTES = 200

_DEVICE = r"con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]"
# Separators, what Windows forbids, the escape itself, a leading dot, a trailing dot, and a device name's first letter.
_UNSAFE = re.compile(rf'[/\\:*?"<>|%]|^\.|\.$|^(?=(?:{_DEVICE}) *(?:\.|$)).', re.IGNORECASE)
_UNSEEN = str.maketrans("\xa0\u202f", "  ", "\xad\u200b\ufeff")
"""What comes along with a pasted name: no-break spaces, soft hyphens and spaces of no width."""


def key_of(name: str) -> str:
    """The same for names that a person would take for one."""
    return unicodedata.normalize("NFC", name.translate(_UNSEEN)).strip().casefold()


def clean_name(name: str, of: str = "object") -> str:
    """The name as it is stored. Raises if no object may have it."""
    # Composed, as macOS and Linux spell accents differently.
    name = unicodedata.normalize("NFC", name).strip()
    if not name:
        raise StationError(f"the {of}'s name is empty; give it a name")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise StationError(f"the {of}'s name {name!r} holds a control character or invalid text; type it again")
    if len(folder_of(name).encode()) > MAX_FOLDER_BYTES:
        raise StationError(f"the {of}'s name {name[:30]!r}... is over {MAX_FOLDER_BYTES} bytes long; shorten it")
    return name


def folder_of(name: str) -> str:
    """One harmless path component. `1923/45` becomes `1923%2F45`."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", name)


def name_of(folder: str) -> str:
    return unicodedata.normalize("NFC", unquote(folder))
