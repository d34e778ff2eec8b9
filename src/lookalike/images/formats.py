"""Which formats and sizes are accepted, and how their files begin."""

import re

from lookalike.errors import PictureError

MAX_PIXELS = 256_000_000  # above the 200-megapixel phone cameras

# An allow-list, since some of Pillow's other readers start outside programs.
PILLOW_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
FORMAT_NAMES = "JPEG, PNG, TIFF, BMP, WebP, AVIF, GIF, PGM/PPM, HEIC, DICOM or DNG"
_RAW_SUFFIXES = "dng|cr[23w]|nrw|nef|arw|sr[f2w]|raf|orf|rw[2l]|pef|3fr|fff|iiq|erf|dcr|kdc|mef|mos|mrw|x3f|gpr"
RAW_SUFFIX = re.compile(rf"\.({_RAW_SUFFIXES})$", re.I)
SUFFIX = re.compile(
    rf"\.(jpe?g|jpe|jfif|jp2|j2k|mpo|a?png|tiff?|bmp|webp|avif|gif|p[bgpn]m|hei[cf]|hif|dcm|dicom|{_RAW_SUFFIXES})$",
    re.I,
)
VIDEO_SUFFIX = re.compile(
    r"\.(mp4|m4v|mov|qt|avi|mkv|webm|wmv|asf|flv|mpe?g|m2?ts|3g[p2]|ogv|mxf|vob|mjpe?g|h?26[45]|hevc|ivf)$", re.I
)
# Pictures to their owners, so a walk must not pass them over in silence.
UNREAD_SUFFIX = re.compile(
    r"\.(jxl|jxr|psd|psb|xcf|exr|hdr|tga|pcx|dds|qoi|ico|svg|eps|pdf|fits?|nii|svs|czi|dv|y4m|m2v)$", re.I
)

HEADER_BYTES = 132
VIDEO = re.compile(
    rb".{4}(ftyp(qt  |iso[m2-9]|mp4|M4V|3g[p2]|avc1|XAVC|MSNV|dash)|moov|mdat|wide)|RIFF.{4}AVI |\x1aE\xdf\xa3|FLV\x01"
    rb"|G@[\0\x11][\x10-\x3f]"
    rb"|\0\0\x01\xba|0&\xb2u\x8ef\xcf\x11",
    re.S,
)
HEIC = re.compile(rb".{4}ftyp(hei[cxms]|hev[cxms]|m[is]f1)", re.S)
# Old DICOM files have no preamble, and begin with an element of group 2 or 8.
DICOM = re.compile(rb".{128}DICM|([\x02\x08]\0[\0-\x16]\0|\0\x08\0[\0-\x16])([A-Z]{2}|[\2-\x7f]\0\0\0)", re.S)
# Other raw files begin as any TIFF does.
RAW = re.compile(
    rb"II\*\0.{4}(CR\x02|IIII)|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|.{4}ftypcrx |.{6}HEAPCCDR|\0MRM|FOVb", re.S
)
XMP_ORIENTATION = re.compile(rb"""tiff:Orientation\s*(?:=\s*["']|>)\s*([1-8])""")
PILLOW_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|BM.{4}\0{4}|P[1-6]\s+(#|\d+\s+\d)|II[*+]\0|MM\0[*+]|RIFF.{4}WEBP|.{4}ftypavi[fs]"
    rb"|\0{3}\x0cjP  |\xffO\xffQ",
    re.S,
)


def begins_like_picture(header: bytes) -> bool:
    return any(signature.match(header) for signature in (PILLOW_SIGNATURE, HEIC, DICOM, RAW))


def check_size(size: tuple[int, int]) -> None:
    width, height = size
    if width * height > MAX_PIXELS:
        raise PictureError(
            f"has {width} × {height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels. Save a smaller copy."
        )
    if not width or not height:
        raise PictureError("has no pixels.")
