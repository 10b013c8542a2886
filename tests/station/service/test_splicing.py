import io
import json
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, PngImagePlugin

from station.photos import decode_photo
from station.service.catalogue import Entry
from station.service.splicing import tagged
from station.service.xmp import Tags

pillow_heif.register_heif_opener()

ENTRY = Entry(object="cup", name='Cup <&> "立方" ]]>', date="1790", description="Gilt.\nChipped.")
KINDS = ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
EARLIER = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/" xmp:Rating="4" dc:description="With Ann">
<dc:subject><rdf:Bag><rdf:li>holiday</rdf:li></rdf:Bag></dc:subject>
<mwg-rs:Regions rdf:parseType="Resource"><mwg-rs:RegionList><rdf:Bag>
<rdf:li mwg-rs:Name="Ann" mwg-rs:Type="Face"/></rdf:Bag>
</mwg-rs:RegionList></mwg-rs:Regions></rdf:Description></rdf:RDF></x:xmpmeta>"""


def file_of(kind, orientation=1, xmp=None, **options):
    """128 x 64 as stored, with a white patch about (24, 16) of 32 x 16."""
    pixels, exif = np.zeros((64, 128, 3), np.uint8), Image.Exif()
    pixels[8:24, 8:40] = 255
    exif.update({274: orientation, 271: "Maker"} | ({700: xmp} if xmp and kind == "TIFF" else {}))
    if xmp:
        (texts := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", xmp.decode(), zip=True)
        options |= {"xmp": xmp, "pnginfo": texts}
    options = {"exif": exif.tobytes(), "icc_profile": PROFILE} | options
    Image.fromarray(pixels).save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def tag(data, orientation=1, entry=ENTRY):
    pixels = decode_photo(data, "photo").pixels
    box = Image.fromarray(pixels[..., 0] > 127).getbbox()
    boxes = [(entry, (box[0], box[1], box[2] - box[0], box[3] - box[1]))]
    return tagged(data, Tags.of(pixels.shape[1], pixels.shape[0], boxes), orientation)


def xmp_of(data):
    return ElementTree.fromstring(Image.open(io.BytesIO(data)).info["xmp"])


def numbers(element, keys):
    return [float(value) for key in keys for name, value in element.items() if name.endswith(f"}}{key}")]


@pytest.mark.parametrize("kind", KINDS)
def test_pixels_and_metadata_stay_and_regions_lie_on_the_stored_picture(kind):
    for orientation in range(1, 9):
        after = tag(before := file_of(kind, orientation), orientation).data
        assert np.array_equal(decode_photo(after, "after").pixels, decode_photo(before, "before").pixels)
        image, xmp = Image.open(io.BytesIO(after)), xmp_of(after)
        assert (image.getexif()[271], image.info["icc_profile"]) == ("Maker", PROFILE)
        assert numbers(xmp.find(".//{*}AppliedToDimensions"), "wh") == [128, 64]
        assert numbers(xmp.find(".//{*}Area"), "xywh") == [24 / 128, 16 / 64, 32 / 128, 16 / 64]


@pytest.mark.parametrize("kind", KINDS)
def test_earlier_tags_stay_and_none_is_added_twice(kind):
    xmp = xmp_of(tag(tag(file_of(kind, xmp=EARLIER)).data).data)
    assert [each.text for each in xmp.findall(".//{*}subject//{*}li")] == ["holiday", ENTRY.name]
    assert xmp.findtext(".//{*}description//{*}li") == f"With Ann\n\n{ENTRY.name}, 1790\nGilt.\nChipped."
    assert len(xmp.findall(".//{*}RegionList//{*}li")) == 2 and numbers(xmp[0][0], ["Rating"]) == [4]


def test_a_jpegs_appended_pictures_are_still_found():
    data = tag(file_of("MPO", save_all=True, append_images=[Image.new("L", (8, 8), 77)])).data
    image = Image.open(io.BytesIO(data))
    assert sum(entry["Size"] for entry in image.mpinfo[0xB002]) == len(data)
    image.seek(1)
    assert image.getpixel((0, 0)) == 77


@pytest.mark.parametrize(
    "data",
    [
        file_of("BMP"),
        file_of("TIFF", big_tiff=True),
        file_of("JPEG", xmp=b"<broken"),
        file_of("JPEG", xmp=b'<!DOCTYPE a [<!ENTITY b "c">]>' + EARLIER),
        file_of("JPEG", xmp=EARLIER.replace(b"holiday", b"x" * 64_500)),
        file_of("HEIF") + b"\0\0\0\x08moov",
    ],
    ids=["bmp", "big tiff", "broken", "entities", "full", "film"],
)
def test_a_sidecar_where_something_would_be_lost(data):
    file = tag(data)
    assert file.is_sidecar and ElementTree.fromstring(file.data).findtext(".//{*}subject//{*}li") == ENTRY.name


SAMPLES = [file_of(kind, xmp=EARLIER, icc_profile=None) for kind in KINDS]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(SAMPLES), st.dictionaries(st.integers(0, 900), st.integers(0, 255), max_size=4), st.text())
def test_any_damage_and_any_text_give_tags(sample, damage, name):
    data = bytes(damage.get(at, byte) for at, byte in enumerate(sample))
    assert b"dc:subject" in tagged(data, Tags.of(9, 9, [(Entry(object="a", name=name), (1, 1, 3, 3))]), 1).data


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")
def test_exiftool_reads_them_and_finds_no_new_fault(tmp_path):
    files = [file_of(kind, xmp=xmp) for kind in KINDS for xmp in (None, EARLIER)]
    files += [file_of("WEBP", exif=b"", icc_profile=None, lossless=each) for each in (False, True)]
    for number, data in enumerate(each for file in files for each in (file, tag(file).data)):
        (tmp_path / f"{number:02}").write_bytes(data)
    wanted = ["-validate#", "-warning", "-Subject", "-RegionName", "-RegionAreaX", "-XMP-dc:Description"]
    done = subprocess.run(["exiftool", "-json", *wanted, *sorted(tmp_path.iterdir())], capture_output=True, check=True)
    read = json.loads(done.stdout)
    for before, after in zip(read[::2], read[1::2], strict=True):
        # The numbers of errors, warnings and minor ones.
        assert np.all(np.array(after["Validate"].split(), int) <= np.array(before["Validate"].split(), int))
        assert np.ravel(after["Subject"])[-1] == np.ravel(after["RegionName"])[-1] == ENTRY.name
        assert after["RegionAreaX"] == 0.1875 and after["Description"].endswith("Chipped.")
