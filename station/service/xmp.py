"""Tags as XMP: keywords, a caption, and the Metadata Working Group's regions, added to what a photo says already."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.dom.minidom import Element, parseString
from xml.parsers.expat import ExpatError
from xml.sax.saxutils import escape

from station.service.catalogue import Entry

MOST_BYTES = 1_000_000
_SPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
}
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_SPACES["rdf"]}"/></x:xmpmeta>'
_PACKET = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n{}\n<?xpacket end="w"?>'
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_LONGEST_DESCRIPTION = 2000


class CannotEmbed(Exception):
    """Something of the file would be lost, or might be."""


@dataclass(frozen=True)
class Region:
    entry: Entry
    middle: tuple[float, float]
    size: tuple[float, float]
    """Both as shares of the picture."""


@dataclass(frozen=True)
class Tags:
    """About the picture as it is stored, before any turn that the file asks for, as the MWG's guidelines want."""

    width: int
    height: int
    regions: tuple[Region, ...]

    @classmethod
    def of(cls, width: int, height: int, boxes: Sequence[tuple[Entry, tuple[int, int, int, int]]]) -> "Tags":
        """Hidden parts beyond the border are cut off."""
        regions = []
        for entry, (x, y, across, down) in boxes:
            left, right = (min(max(edge / width, 0), 1) for edge in (x, x + across))
            top, bottom = (min(max(edge / height, 0), 1) for edge in (y, y + down))
            regions.append(Region(entry, ((left + right) / 2, (top + bottom) / 2), (right - left, bottom - top)))
        return cls(width, height, tuple(regions))

    def before(self, orientation: int) -> "Tags":
        """As they were before the turn that this EXIF value stands for."""
        swap = -1 if orientation >= 5 else 1
        regions = []
        for region in self.regions:
            x, y = region.middle[::swap]
            middle = 1 - x if orientation in (2, 3, 7, 8) else x, 1 - y if orientation in (3, 4, 6, 7) else y
            across, down = region.size[::swap]
            regions.append(Region(region.entry, middle, (across, down)))
        width, height = (self.width, self.height)[::swap]
        return Tags(width, height, tuple(regions))


def packet(tags: Tags, earlier: bytes = b"") -> bytes:
    """All of an `earlier` packet stays, the visitor's own keywords, caption and faces too. Nothing is added twice."""
    try:
        text = earlier.decode("utf-8-sig").strip("\0 \t\r\n") or _EMPTY
        # XMP has no document type, and one could define entities that fill the memory.
        if len(earlier) > MOST_BYTES or "<!DOCTYPE" in text:
            raise CannotEmbed
        document = parseString(text)
        [rdf, *_] = document.getElementsByTagNameNS(_SPACES["rdf"], "RDF")
        _add(rdf, tags)
        assert document.documentElement
        return _PACKET.format(document.documentElement.toxml()).encode()
    except (ValueError, ExpatError, RecursionError) as error:
        raise CannotEmbed from error


def _add(rdf: Element, tags: Tags) -> None:
    entries = list(dict.fromkeys(region.entry for region in tags.regions))
    if not entries:
        return
    about = next((each.getAttributeNS(_SPACES["rdf"], "about") for each in _children(rdf, "rdf:Description")), "")
    own = _append(rdf, "<rdf:Description/>")
    own.setAttributeNS(_SPACES["rdf"], "rdf:about", about)

    keywords = _array(rdf, own, "dc:subject", "Bag")
    known = set(map(_text, _children(keywords, "rdf:li")))
    for word in dict.fromkeys(_clean(entry.name) for entry in entries):
        if word not in known:
            _append(keywords, f"<rdf:li>{escape(word)}</rdf:li>")

    captions = _array(rdf, own, "dc:description", "Alt")
    items = list(_children(captions, "rdf:li"))
    usual = [each for each in items if each.getAttribute("xml:lang") in ("x-default", "")]
    caption = usual[0] if usual else _append(captions, "<rdf:li/>")
    caption.setAttribute("xml:lang", "x-default")
    captions.insertBefore(captions.removeChild(caption), captions.firstChild)
    said = _text(caption)
    news = [text for entry in entries if (text := _clean(_caption(entry))) not in said]
    assert rdf.ownerDocument
    caption.appendChild(rdf.ownerDocument.createTextNode("\n\n".join(["", *news] if said.strip() else news)))

    _add_regions(rdf, own, tags)
    if not own.childNodes:
        rdf.removeChild(own)


def _add_regions(rdf: Element, own: Element, tags: Tags) -> None:
    size = f'<mwg-rs:AppliedToDimensions stDim:w="{tags.width}" stDim:h="{tags.height}" stDim:unit="pixel"/>'
    holder = _property(rdf, "mwg-rs:Regions") or _append(
        own,
        f'<mwg-rs:Regions rdf:parseType="Resource">{size}<mwg-rs:RegionList><rdf:Bag/></mwg-rs:RegionList>'
        "</mwg-rs:Regions>",
    )
    [listed, *_] = holder.getElementsByTagNameNS(_SPACES["mwg-rs"], "RegionList")
    [bag] = _children(listed, "rdf:Bag", "rdf:Seq")
    known = set(map(_text, bag.getElementsByTagNameNS(_SPACES["mwg-rs"], "Name")))
    for region in tags.regions:
        if (name := _clean(region.entry.name)) not in known and min(region.size) > 0:
            area = " ".join(
                f'stArea:{key}="{value:.5f}"' for key, value in zip("xywh", region.middle + region.size, strict=True)
            )
            # No type: the guidelines know only faces, pets, focus points and bar codes.
            _append(
                bag,
                f'<rdf:li rdf:parseType="Resource"><mwg-rs:Name>{escape(name)}</mwg-rs:Name>'
                f"<mwg-rs:Description>{escape(_clean(_label(region.entry)))}</mwg-rs:Description>"
                f'<mwg-rs:Area {area} stArea:unit="normalized"/></rdf:li>',
            )


def _label(entry: Entry) -> str:
    return ", ".join(filter(None, (entry.name, entry.date, entry.origin)))


def _caption(entry: Entry) -> str:
    # A JPEG has room for 64 kB in all.
    text = entry.description
    text = f"{text[:_LONGEST_DESCRIPTION]}…" if text[_LONGEST_DESCRIPTION:] else text
    return "\n".join(filter(None, (_label(entry), text, *(link.url for link in entry.links))))


def _clean(text: str) -> str:
    return _NOT_XML.sub("", text)


def _array(rdf: Element, own: Element, name: str, kind: str) -> Element:
    """The property's list. Some programs write a plain text instead, which becomes its first item."""
    holder, (prefix, local) = _property(rdf, name), name.split(":")
    if holder and (array := next(_children(holder, "rdf:Bag", "rdf:Seq", "rdf:Alt"), None)):
        return array
    texts = []
    for description in _children(rdf, "rdf:Description"):
        if description.hasAttributeNS(_SPACES[prefix], local):
            texts.append(description.getAttributeNS(_SPACES[prefix], local))
            description.removeAttributeNS(_SPACES[prefix], local)
        for plain in list(_children(description, name)):
            texts.append(_text(description.removeChild(plain)))
    items = "".join(f"<rdf:li>{escape(text)}</rdf:li>" for text in texts if text.strip())
    return next(_children(_append(own, f"<{name}><rdf:{kind}>{items}</rdf:{kind}></{name}>"), f"rdf:{kind}"))


def _property(rdf: Element, name: str) -> Element | None:
    return next((each for holder in _children(rdf, "rdf:Description") for each in _children(holder, name)), None)


def _children(parent: Element, *names: str) -> Iterator[Element]:
    wanted = [(_SPACES[prefix], local) for prefix, local in (name.split(":") for name in names)]
    return (
        each
        for each in parent.childNodes
        if isinstance(each, Element) and (each.namespaceURI, each.localName) in wanted
    )


def _text(element: Element) -> str:
    return "".join(each.nodeValue or "" for each in element.childNodes)


def _append(parent: Element, fragment: str) -> Element:
    """It declares its own prefixes, whatever the packet uses them for."""
    spaces = "".join(f' xmlns:{prefix}="{url}"' for prefix, url in _SPACES.items() if f"{prefix}:" in fragment)
    element = parseString(re.sub(r"^<[\w:-]+", lambda tag: tag[0] + spaces, fragment)).documentElement
    assert element and parent.ownerDocument
    return parent.appendChild(parent.ownerDocument.importNode(element, True))
