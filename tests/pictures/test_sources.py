"""Wherever the library takes a picture, it takes an open file and a tensor."""

import io
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from picture_files import difference, encoded

from lookalike import Gallery, Inspector, Region
from lookalike.errors import InputError, PictureError
from lookalike.explanation import explain
from lookalike.images import load_picture


class Download(io.BytesIO):
    def seekable(self):
        return False


def at_its_end(photo):
    photo.save(buffer := io.BytesIO(), "PNG")
    return buffer


def zipped(photo):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a.png", encoded(photo))
    return zipfile.ZipFile(buffer).open("a.png")


def tensor(photo):
    return torch.tensor(np.asarray(photo)).permute(2, 0, 1)


FORMS = {
    "a buffer that was just written": at_its_end,
    "a download": lambda photo: Download(encoded(photo)),
    "a member of a zip": zipped,
    "bytes, channels first": tensor,
    "bytes, channels last": lambda photo: tensor(photo).permute(1, 2, 0),
    "floats with a gradient": lambda photo: (tensor(photo) / 255).requires_grad_(),
    "bfloat16": lambda photo: tensor(photo).bfloat16(),
    "a batch of one": lambda photo: tensor(photo)[None],
    "an array, channels first": lambda photo: tensor(photo).numpy(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_has_the_same_pixels_every_time(photo, form):
    source, box = FORMS[form](photo), (5, 9, 60, 70)
    assert difference(source, photo) == difference(Region(source, box), photo.crop(box)) == 0


@pytest.mark.parametrize("form", ["a download", "floats with a gradient"])
def test_every_job_takes_them(photo, model, form):
    make, other = FORMS[form], photo.rotate(180)
    assert (model.embed([make(photo)]) == model.embed([photo])).all()
    gallery = Gallery(model=model)
    gallery.add("upright", make(photo))
    gallery.add_labelled([("turned", Region(make(other), (0, 0, 120, 90)))])
    assert gallery.recognize(make(photo), closed_set=True).label == "upright"
    assert gallery.find(make(other)).things == gallery.find(other).things
    assert explain(make(photo), make(other), model=model).heat.size
    inspector = Inspector(model=model)
    inspector.add_good(make(photo))
    assert inspector.inspect(make(other)).score == inspector.inspect(other).score


def test_a_file_keeps_its_name_and_its_position_and_may_be_closed_once_it_is_taken(photo, model, tmp_path):
    photo.save(path := tmp_path / "a.png")

    def files():
        for _ in range(3):
            with path.open("rb") as file:
                file.seek(5)
                yield file
                assert file.tell() == 5

    gallery = Gallery(model=model)
    gallery.add("a", path)
    answers = gallery.recognize_many(files(), closed_set=True)
    assert [(answer.label, answer.path) for answer in answers] == [("a", str(path))] * 3
    with path.open() as text, pytest.raises(PictureError, match=r'a\.png is a file .* as text. Open it with "rb"'):
        model.embed([text])


def test_a_batch_is_many_pictures_and_a_lone_one_is_not(photo, model):
    assert (model.embed(torch.stack([tensor(photo)] * 3)) == model.embed([photo])).all()
    with pytest.raises(InputError, match="one picture with its channels first, or several grey ones"):
        model.embed(tensor(photo))
    with pytest.raises(InputError, match="put it in a list"):
        model.embed(at_its_end(photo))


@pytest.mark.parametrize("shape", [(3, 50, 3), (3, 50, 4), (1, 50, 1)])
def test_an_ambiguous_layout_is_named(shape):
    with pytest.raises(PictureError, match="channels may come first or last"):
        load_picture(np.zeros(shape, np.uint8))


def test_small_and_grey_layouts_are_read():
    for shape, size in {(1, 1, 3): (1, 1), (4, 9, 3): (9, 4), (1, 8, 9): (9, 8), (8, 9, 1): (9, 8)}.items():
        assert load_picture(torch.zeros(shape)).size == size


def test_pytorch_is_not_imported():
    script = "import sys, numpy, lookalike.images as i; i.load_picture(numpy.zeros((3, 8, 8))); print(*sys.modules)"
    assert "torch" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
