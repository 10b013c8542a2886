"""The curator's spreadsheet: a row for each artefact, and which of them belong together."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from station.errors import StationError
from station.tables import Row, encode_table, read_table
from station.workspace.names import key_of

FILE = "catalogue.csv"
COLUMNS = ("object", "name", "date", "origin", "description", "links", "collection", "related")
MOST_RELATED = 12

_SYNONYMS = {"name": ("title",), "links": ("link", "url")}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
_BETWEEN_LINKS = re.compile(r"[\n|]|[;,](?=\s*https?://)|;(?:\s|$)", re.IGNORECASE)
_LINK = re.compile(r"(?<!\S)https?://\S+", re.IGNORECASE)
_LISTED = 5


class Link(BaseModel, frozen=True):
    url: str = Field(description="Always http or https.")
    label: str


class Entry(BaseModel, frozen=True):
    """What the catalogue says of an artefact, as plain text. One without a row has only its object's name."""

    object: str = Field(description="The name under which it was captured.")
    name: str = Field(description="The name for visitors.")
    date: str = ""
    origin: str = ""
    description: str = ""
    collection: str = ""
    links: tuple[Link, ...] = ()


class Related(BaseModel, frozen=True):
    entry: Entry
    reason: str = Field(description="How it belongs with one that was seen, in words.")


@dataclass
class Catalogue:
    entries: dict[str, Entry] = field(default_factory=dict)
    ties: dict[str, set[str]] = field(default_factory=dict)
    """By the column `related`, both ways."""
    notes: list[str] = field(default_factory=list)
    """A line for each cell or row that was left out."""

    def entry(self, name: str) -> Entry:
        entry = self.entries.get(key_of(name))
        return entry.model_copy(update={"object": name}) if entry else Entry(object=name, name=name)

    def missed(self, seen: Iterable[str]) -> list[Related]:
        """Those that belong with the seen ones, the closest first."""
        keys = dict.fromkeys(map(key_of, seen))
        tied: dict[str, list[str]] = {}
        collections, origins = dict[str, str](), dict[str, str]()
        for key, own in ((key, self.entries[key]) for key in keys if key in self.entries):
            for other in self.ties.get(key, ()):
                tied.setdefault(other, []).append(own.name)
            collections.setdefault(own.collection.casefold(), own.name)
            origins.setdefault(own.origin.casefold(), own.name)
        ranked = []
        for key, entry in self.entries.items():
            reasons = [
                key in tied and f"Goes with {tied[key][0]}",
                entry.collection and (name := collections.get(entry.collection.casefold())) and f"Shown with {name}",
                entry.origin and (name := origins.get(entry.origin.casefold())) and f"From the same place as {name}",
            ]
            if key not in keys and (reason := next(filter(None, reasons), None)):
                ranked.append(((-len(tied.get(key, ())), not reasons[1], not reasons[2]), entry, str(reason)))
        ranked.sort(key=lambda each: each[0])
        return [Related(entry=entry, reason=reason) for _, entry, reason in ranked[:MOST_RELATED]]

    def mismatches(self, path: Path, trained: Sequence[str]) -> list[str]:
        keys = set(map(key_of, trained))
        groups = {
            "these rows name no trained object, and can only be suggested": [
                entry.object for key, entry in self.entries.items() if key not in keys
            ],
            "these objects have no row, and are shown by name alone": [
                name for name in trained if key_of(name) not in self.entries
            ],
        }
        return [f"{path}: {what}: {_listed(names)}" for what, names in groups.items() if names]


def read_catalogue(path: Path) -> Catalogue:
    catalogue, rows = Catalogue(), dict[str, Row]()
    for row in _rows(path):
        if not (name := _text(row, "object") or _text(row, "name")):
            catalogue.notes.append(f"{row.where}: names no object, and is left out")
        elif (key := key_of(name)) in rows:
            catalogue.notes.append(f"{row.where}: {name[:60]!r} is on line {rows[key].line} already, and is left out")
        else:
            rows[key] = row
            catalogue.entries[key] = Entry(
                object=name,
                name=" ".join((_text(row, "name") or name).split()),
                links=_links(row, catalogue.notes),
                **{column: _text(row, column) for column in ("date", "origin", "description", "collection")},
            )
    # A curator may well write the name that visitors see.
    known = {key_of(entry.name): key for key, entry in catalogue.entries.items()} | {key: key for key in rows}
    for key, row in rows.items():
        for part in re.split(r"[\n;|]", _text(row, "related")):
            for name in filter(str.strip, [part] if key_of(part) in known else part.split(",")):
                if other := known.get(key_of(name)):
                    catalogue.ties.setdefault(key, set()).add(other)
                    catalogue.ties.setdefault(other, set()).add(key)
                else:
                    catalogue.notes.append(f"{row.where}: the related {name.strip()[:60]!r} has no row")
    return catalogue


def starter(names: Sequence[str]) -> bytes:
    rows = ([name, name.replace("_", " "), *[""] * (len(COLUMNS) - 2)] for name in names)
    # Always with the byte order mark, by which Excel saves it as UTF-8 again once it holds accents.
    return encode_table(COLUMNS, rows).decode("utf-8-sig").encode("utf-8-sig")


def _rows(path: Path) -> list[Row]:
    """Without a column `object`, the names are the objects'."""
    columns = [*COLUMNS, *(word for words in _SYNONYMS.values() for word in words)]
    try:
        return read_table(path, required=["object"], optional=columns)
    except StationError as error:
        if "has no column object" not in str(error):
            raise
    try:
        return read_table(path, required=["name"], optional=columns)
    except StationError as error:
        if "has no column name" not in str(error):
            raise
    raise StationError(f"{path}: has no column object; the header should name {', '.join(COLUMNS)}")


def _text(row: Row, column: str) -> str:
    text = next(filter(None, map(row.text, (column, *_SYNONYMS.get(column, ())))), "")
    return _CONTROL.sub("", "\n".join(text.splitlines())).strip()


def _links(row: Row, notes: list[str]) -> tuple[Link, ...]:
    """Each address may have its label before it."""
    links = []
    for part in _BETWEEN_LINKS.split(_text(row, "links")):
        *labels, rest = _LINK.split(part)
        refused = [rest.strip()]
        for label, url in zip(labels, _LINK.findall(part), strict=True):
            try:
                site = urlsplit(url).hostname
            except ValueError:
                site = None
            if site:
                links.append(Link(url=url, label=label.strip(" \t:-") or site.removeprefix("www.")))
            else:
                refused.append(url)
        notes += [f"{row.where}: {text[:60]!r} is no link that begins with https://" for text in refused if text]
    return tuple(links)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if names[_LISTED:] else ""
    return ", ".join(repr(name[:60]) for name in names[:_LISTED]) + more
