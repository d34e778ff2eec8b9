"""Videos are read as a player shows them, and one that ends early says how much was read."""

import re
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from lookalike.errors import InputError, PictureError
from lookalike.images import find_pictures, is_video
from lookalike.images.video import Interval, read_frames

GREYS = [np.full((48, 64, 3), 20 + 8 * number, np.uint8) for number in range(25)]
NOISE = list(np.random.default_rng(0).integers(0, 256, (25, 48, 64, 3), np.uint8))
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}
LAYOUTS = {
    "a.avi": {"codec": "mpeg4"},
    "sound.avi": {"codec": "mpeg4", "sound": 3},
    "a.mp4": {"muxing": {"movflags": "faststart"}},
    "longer sound.mp4": {"muxing": {"movflags": "faststart"}, "sound": 3},
    "timecode.mov": {"muxing": {"movflags": "faststart"}, "tags": {"timecode": "01:00:00:00"}},
    "fragments.mp4": {"muxing": FRAGMENTED},
    "indexed fragments.mp4": {"muxing": {"movflags": "frag_keyframe+dash"}, "sound": 1},
    "a.mkv": {"sound": 3},
    "late start.mkv": {"first": 2500},
    "a.webm": {"codec": "libvpx"},
    "live.webm": {"codec": "libvpx", "muxing": {"live": "1"}},
    "a.ts": {"sound": 1},
    "a.m2ts": {"muxing": {"mpegts_m2ts_mode": "1"}},
    "a.mpg": {"codec": "mpeg2video"},
    "a.mxf": {"codec": "mpeg2video"},
    "a.flv": {"codec": "flv"},
    "a.wmv": {"codec": "wmv2"},
    "a.ogv": {"codec": "libvpx"},
    "a.mjpeg": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
}


def write(file, pictures, codec="libx264", *, muxing=None, tags=(), sound=0, first=0, **settings):
    """Encode arrays or frames at 25 a second, with so many seconds of sound. `settings` are the encoder's."""
    pictures = [av.VideoFrame.from_ndarray(p) if isinstance(p, np.ndarray) else p for p in pictures]
    with av.open(str(file), "w", container_options=muxing) as container:
        container.metadata.update(tags)
        stream = container.add_stream(codec, rate=25, width=pictures[0].width, height=pictures[0].height, gop_size=5)
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        if sound:
            audio = container.add_stream("mp2", rate=48_000, layout="mono", bit_rate=32_000)
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 48_000 * sound), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 48_000, 0
            container.mux(audio.encode(silence) + audio.encode())
        for number, picture in enumerate(pictures, first):
            picture.pts = number
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return file


def frames(file, every="1"):
    return list(read_frames(str(file), Interval.parse(every)))


def until_error(file):
    read = []
    with pytest.raises(PictureError) as raised:
        read.extend(frame.image.tobytes() for frame in read_frames(str(file), Interval.parse("1")))
    return read, str(raised.value)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.MOV", "libx264"), ("a.mkv", "ffv1"), ("a.avi", "mpeg4"), ("a.mts", "libx264")],
)
def test_each_frame_comes_with_its_own_number_and_time(tmp_path, name, codec):
    file = write(tmp_path / name, GREYS, codec)
    assert is_video(file)
    for every, numbers in [("10", [0, 10, 20]), ("0.12s", range(0, 25, 3)), ("0.01s", range(25)), ("60s", [0])]:
        found = frames(file, every)
        assert [(frame.number, frame.time) for frame in found] == [(number, number / 25) for number in numbers]
        assert [round((np.mean(frame.image) - 20) / 8) for frame in found] == list(numbers)


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_cut_video_gives_whole_frames_and_then_counts_them(tmp_path, name):
    file = write(tmp_path / name, NOISE, **LAYOUTS[name])
    content, whole = file.read_bytes(), [frame.image.tobytes() for frame in frames(file)]
    assert len(whole) == 25
    file.write_bytes(content + bytes(333))
    assert len(frames(file)) == 25
    with av.open(str(file)) as container:
        last_frame = max(packet.pos or 0 for packet in container.demux(video=0))
    for length in (len(content) * 2 // 5 + 1, last_frame + 41):
        file.write_bytes(content[:length])
        read, message = until_error(file)
        assert set(read) < set(whole) and (read or name == "a.ogv")
        assert re.search(rf"{name} is .*truncated: {len(read)} frames? could be read, up to [01]\.\d seconds", message)


@pytest.mark.parametrize("name", ["a.avi", "a.mp4", "timecode.mov", "fragments.mp4", "a.flv", "a.mxf"])
def test_a_cut_between_two_frames_is_noticed(tmp_path, name):
    file = write(tmp_path / name, NOISE, **LAYOUTS[name])
    with av.open(str(file)) as container:
        packet = list(container.demux(video=0))[17]
    file.write_bytes(file.read_bytes()[: packet.pos + packet.size * (name == "a.avi")])
    assert "could be read" in until_error(file)[1]


def test_a_video_that_lost_its_index_gives_nothing_and_says_so(tmp_path):
    file = write(tmp_path / "a.mp4", NOISE)
    file.write_bytes(file.read_bytes()[:-2000])
    assert "truncated: 0 frames could be read" in until_error(file)[1]


def test_a_recording_may_begin_between_key_frames_and_have_a_piece_appended(tmp_path):
    file = write(tmp_path / "a.ts", NOISE)
    file.write_bytes(file.read_bytes()[188 * 20 :] + file.read_bytes())
    assert 40 < len(frames(file)) < 50


def test_the_frames_after_damage_are_read_and_the_damage_is_reported(tmp_path):
    file = write(tmp_path / "a.mov", NOISE, "png", pix_fmt="rgb24")
    content = file.read_bytes()
    middle = content.index(b"\x89PNG", len(content) // 2)
    file.write_bytes(content[:middle] + bytes(99) + content[middle + 99 :])
    read, message = until_error(file)
    assert len(read) == 24 and "damaged" in message


@pytest.mark.parametrize(
    ("a", "b", "c", "d"), [m for s in (1, -1) for t in (1, -1) for m in ((s, 0, 0, t), (0, s, t, 0))]
)
def test_every_display_matrix_is_applied(tmp_path, a, b, c, d):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:24, :16] = 255
    content = bytearray(write(file := tmp_path / "a.mp4", [picture]).read_bytes())
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    file.write_bytes(content)
    y, x = np.indices((48, 64))
    rows, columns = b * x + d * y, a * x + c * y  # ISO/IEC 14496-12
    expected = np.zeros((np.ptp(rows) + 1, np.ptp(columns) + 1, 3))
    expected[rows - rows.min(), columns - columns.min()] = picture
    assert np.abs(np.asarray(frames(file)[0].image) - expected).mean() < 2


def test_pixels_that_are_not_square_are_stretched(tmp_path):
    assert frames(write(tmp_path / "a.mp4", GREYS[:1], sample_aspect_ratio=Fraction(3, 2)))[0].image.size == (96, 48)


def signal(light, transfer):
    """ITU-R BT.2100's two curves with white at 203 nits, or sRGB's."""
    if transfer == 16:
        power = (light * 203 / 10_000) ** 0.15930176
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    if transfer == 18:
        scene = 12 * 0.265 * light
        return np.where(scene < 1, np.sqrt(scene) / 2, 0.17883277 * np.log(abs(scene - 0.28466892)) + 0.55991073)
    return 1.055 * light ** (1 / 2.4) - 0.055


def shown(file, light, *, weights, primaries=2, transfer=2, colorspace=2, color_range=1, size=(64, 48)):
    """The colour that is read from a 10-bit video of one colour, which is given as light with sRGB's primaries."""
    gamuts = {
        9: [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]],
        12: [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
    }
    (red, green, blue), (of_red, of_blue) = (
        signal(gamuts.get(primaries, np.eye(3)) @ np.array(light), transfer),
        weights,
    )
    luma = of_red * red + (1 - of_red - of_blue) * green + of_blue * blue
    black, white, span = (64, 940, 896) if color_range == 1 else (0, 1023, 1023)
    chroma = (
        512 + span * difference / 2 for difference in ((blue - luma) / (1 - of_blue), (red - luma) / (1 - of_red))
    )
    frame = av.VideoFrame(*size, "yuv420p10le")
    for plane, level in zip(frame.planes, (black + (white - black) * luma, *chroma), strict=True):
        plane.update(np.full(plane.buffer_size // 2, round(level), np.uint16).tobytes())
    tags = {"colorspace": colorspace, "color_primaries": primaries, "color_trc": transfer, "color_range": color_range}
    write(file, [frame], pix_fmt="yuv420p10le", options={"qp": "1", "preset": "ultrafast"}, **tags)
    return np.array(frames(file)[0].image.getpixel((9, 9)))


BT_601, BT_709 = {"weights": (0.299, 0.114)}, {"weights": (0.2126, 0.0722)}
BT_2020 = {"weights": (0.2627, 0.0593), "primaries": 9, "colorspace": 9}
COLOURS = {
    "untagged SD": BT_601,
    "untagged HD": BT_709 | {"size": (1280, 16)},
    "BT.601 in HD": BT_601 | {"colorspace": 6, "size": (1280, 16)},
    "BT.709 in SD": BT_709 | {"colorspace": 1},
    "full range": BT_709 | {"colorspace": 1, "color_range": 2},
    "untagged HD in full range": BT_709 | {"color_range": 2, "size": (1280, 16)},
    "Display P3": BT_709 | {"colorspace": 1, "primaries": 12},
    "BT.2020": BT_2020 | {"transfer": 14},
    "PQ": BT_2020 | {"transfer": 16},
    "PQ in full range": BT_2020 | {"transfer": 16, "color_range": 2},
    "HLG": BT_2020 | {"transfer": 18},
}


@pytest.mark.parametrize("kind", COLOURS)
@pytest.mark.parametrize("colour", [(200, 40, 30), (50, 170, 90), (40, 40, 40)])
def test_colours_are_those_that_were_recorded(tmp_path, kind, colour):
    light = ((np.array(colour) / 255 + 0.055) / 1.055) ** 2.4
    assert np.abs(shown(tmp_path / "a.mp4", light, **COLOURS[kind]) - colour).max() <= 4


@pytest.mark.parametrize("kind", ["PQ", "HLG"])
def test_highlights_keep_their_detail_and_their_hue(tmp_path, kind):
    white, brighter, orange = (shown(tmp_path / "a.mp4", c, **COLOURS[kind]) for c in ([1] * 3, [3] * 3, [3, 1, 0.2]))
    assert 235 < white.min() < brighter.min() - 5
    assert orange[0] > 245 and abs(orange[1] - 155) < 8


def test_a_playlist_does_not_open_the_files_that_it_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "private.mp4", GREYS[:2])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(PictureError, match=r"list\.mp4 is damaged"):
        frames("list.mp4")


@pytest.mark.parametrize("text", ["", "0", "-1", "0.5", "0s", "nans", "infs", "1m"])
def test_a_bad_interval_is_refused(text):
    with pytest.raises(InputError, match="number of frames"):
        Interval.parse(text)


def test_a_cameras_bare_stream_is_a_video(tmp_path):
    file = write(tmp_path / "a.h264", NOISE, codec="libx264")
    assert list(find_pictures(tmp_path, videos=True)) == [file] and len(list(frames(file))) == 25
