import numpy as np
import pytest
from PIL import Image

from lookalike.errors import InputError, PictureError
from lookalike.images import is_video
from lookalike.images.video import Interval, read_frames

GREYS = [Image.new("L", (160, 120), 20 + 8 * number) for number in range(25)]


def frames(file, every="1"):
    return list(read_frames(str(file), Interval.parse(every)))


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.MOV", "libx264"), ("a.mkv", "ffv1"), ("a.avi", "mpeg4"), ("a.mts", "libx264")],
)
def test_each_frame_comes_with_its_own_number_and_time(write_video, tmp_path, name, codec):
    file = write_video(tmp_path / name, GREYS, codec=codec)
    assert is_video(file)
    for every, numbers in [("10", [0, 10, 20]), ("0.3s", range(0, 25, 3)), ("0.01s", range(25)), ("60s", [0])]:
        found = frames(file, every)
        assert [(frame.number, frame.time) for frame in found] == [(number, number / 10) for number in numbers]
        assert [round((np.mean(frame.image) - 20) / 8) for frame in found] == list(numbers)


def test_a_phone_held_upright_gives_upright_frames(write_video, tmp_path):
    upright = Image.new("L", (120, 160))
    upright.paste(255, (0, 0, 120, 40))
    # Phones store the picture turned to the left, with a note to turn it clockwise.
    (frame,) = frames(write_video(tmp_path / "a.mp4", [upright.rotate(90, expand=True)], rotation=-90))
    assert np.abs(np.asarray(frame.image.convert("L"), float) - np.asarray(upright)).mean() < 3


@pytest.mark.parametrize(("name", "options"), [("a.mkv", {}), ("a.mp4", {"movflags": "faststart"}), ("b.mp4", {})])
def test_a_video_that_was_cut_short_is_named(write_video, tmp_path, name, options):
    noise = [Image.fromarray(pixels) for pixels in np.random.default_rng(0).integers(0, 256, (30, 30, 40), np.uint8)]
    file = write_video(tmp_path / name, noise, codec="mpeg4", options=options)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(PictureError, match=f"{name} is .*truncated"):
        frames(file)


def test_a_playlist_does_not_open_the_files_that_it_names(write_video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "private.mp4", GREYS[:2])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(PictureError, match=r"list\.mp4 is damaged"):
        frames("list.mp4")


@pytest.mark.parametrize("text", ["", "0", "-1", "0.5", "0s", "nans", "infs", "1m"])
def test_a_bad_interval_is_refused(text):
    with pytest.raises(InputError, match="number of frames"):
        Interval.parse(text)
