"""Write pictures in the forms that cameras and scanners do, for tests."""

import io
import struct

import numpy as np
from PIL import Image, ImageDraw

from lookalike.images import load_picture


def encoded(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def difference(first, second):
    first, second = (np.asarray(load_picture(source), float) for source in (first, second))
    assert first.shape == second.shape
    return np.abs(first - second).mean()


def dng(photo, orientation=1):
    """A raw file whose first directory is a black thumbnail, as Pillow would show it."""
    linear = (np.asarray(photo) / 255) ** 2.2 * 4095
    rows, columns = np.indices(linear.shape[:2])
    mosaic = linear[rows, columns, rows % 2 + columns % 2].astype("<u2").tobytes()
    file = bytearray(b"II*\0....") + mosaic + bytes(3 * 16 * 12)

    def add_directory(size, fields):
        fields |= {256: ("I", size[0]), 257: ("I", size[1]), 259: ("H", 1), 278: ("I", size[1])}
        table = b""
        for tag, (code, *values) in sorted(fields.items()):
            data = struct.pack(f"<{len(values)}{code}", *values)
            if len(data) > 4:
                file.extend(data)
                data = struct.pack("<I", len(file) - len(data))
            table += struct.pack("<HHI4s", tag, {"B": 1, "H": 3, "I": 4}[code], len(values), data)
        place = len(file)
        file.extend(struct.pack("<H", len(fields)) + table + bytes(4))
        return place

    pattern = {33421: ("H", 2, 2), 33422: ("B", 0, 1, 1, 2), 50717: ("I", 4095)}
    sensor = {254: ("I", 0), 258: ("H", 16), 262: ("H", 32803), 273: ("I", 8), 277: ("H", 1), 279: ("I", len(mosaic))}
    thumbnail = {254: ("I", 1), 258: ("H", 8, 8, 8), 262: ("H", 2), 273: ("I", 8 + len(mosaic)), 277: ("H", 3)}
    thumbnail |= {274: ("H", orientation), 279: ("I", 3 * 16 * 12), 50706: ("B", 1, 4, 0, 0)}
    thumbnail[330] = ("I", add_directory(photo.size, sensor | pattern))
    file[4:8] = struct.pack("<I", add_directory((16, 12), thumbnail))
    return bytes(file)


def dicom(samples, syntax="1.2.840.10008.1.2.1", frame=None, **elements):
    """`frame` is the compressed form of `samples`, if the syntax calls for one."""
    import pydicom

    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    is_colour = samples.shape[-1] == 3
    dataset.set_pixel_data(samples, "RGB" if is_colour else "MONOCHROME2", 8 if samples.itemsize == 1 else 12)
    dataset.file_meta.TransferSyntaxUID = syntax
    if frame:
        dataset.PixelData = pydicom.encaps.encapsulate([frame])
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    dataset.update(elements)
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def deep(samples, kind="PNG", **options):
    return encoded(Image.fromarray(samples.astype(np.uint16)), kind, **options)


def page(seed, total="1,280.00", *, lines=12, size=(620, 877), font=12, ink="black", paper="white"):
    """An invoice of one layout. The seed chooses its words."""
    picture, rng = Image.new("RGB", size, paper), np.random.default_rng(seed)
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, size[0], 90), "navy")
    draw.text((50, 25), "INVOICE", "white", font_size=40)
    for line in range(lines):
        top = 130 + 3 * font * line
        draw.rectangle((50, top, size[0] - 50, top + 3 * font), outline=ink)
        draw.text((60, top + font), "".join(rng.choice(list("etaoinshrdlu   "), 40)), ink, font_size=font)
    draw.text((size[0] - 200, size[1] - 120), f"Total {total}", ink, font_size=font)
    return picture
