"""The ONNX download."""

import numpy as np
from PIL import Image

from lookalike.models.runtime import open_session


def test_the_gallery_is_downloaded_as_onnx_and_a_refusal_says_why(serve, empty, inspector, objects):
    client = serve(empty, inspector)
    assert client.get("/v1/export").json()["code"] == "empty_gallery"
    empty.add("a", objects[0][0])
    session = open_session(client.get("/v1/export").content)
    assert session.run(["label"], {"image": np.asarray(Image.open(objects[0][0]).convert("RGB"))}) == [0]
    inspector.configure(smallest_defect=5)
    refusal = client.get("/v1/inspector/export")
    assert refusal.status_code == 422 and refusal.json()["code"] == "not_exportable" and "tiles" in refusal.text
