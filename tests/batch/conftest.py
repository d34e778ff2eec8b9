import av
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def write_video():
    """`write_video(file, pictures)` encodes them at ten frames a second."""

    def write(file, pictures, *, codec="libx264", size=(160, 120), rotation=0, **options):
        with av.open(str(file), "w", **options) as container:
            stream = container.add_stream(codec, rate=10, width=size[0], height=size[1])
            if rotation:
                stream.set_display_rotation(rotation)
            for picture in pictures:
                picture = picture if isinstance(picture, Image.Image) else Image.open(picture)
                container.mux(stream.encode(av.VideoFrame.from_image(picture.convert("RGB").resize(size))))
            container.mux(stream.encode())
        return file

    return write
