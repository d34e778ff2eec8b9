"""The Omniglot and MNIST readers, and the download, against a server on loopback."""

import functools
import gzip
import hashlib
import http.server
import shutil
import threading
import zipfile

import numpy as np
import pytest

from lookalike.datasets import download as downloads
from lookalike.datasets.mnist import IMAGES, LABELS, read_mnist
from lookalike.datasets.omniglot import open_omniglot, seeded_runs
from lookalike.errors import InputError
from lookalike.models.manifest import Manifest
from lookalike.train import train


@pytest.fixture
def served(data, tmp_path):
    """A few of Omniglot's files, zipped as the official ones are, and MNIST."""
    root, source = tmp_path / "served", data("omniglot")
    (root / "one-shot-classification").mkdir(parents=True)
    for archive, base, pattern in (
        ("images_background", source, "images_background/Greek/character0[12]/*"),
        ("images_evaluation", source, "images_evaluation/ULOG/character01/*"),
        ("one-shot-classification/all_runs", source / "runs", "run0[12]/**/*"),
    ):
        with zipfile.ZipFile(root / f"{archive}.zip", "w") as zipped:
            for path in base.glob(pattern):
                zipped.write(path, path.relative_to(base))
    shutil.copytree(data("mnist"), root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    root.chmod(0o700)
    return root


@pytest.fixture
def mirror(served):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_omniglot_has_its_published_sizes(data):
    with open_omniglot(data("omniglot")) as omniglot:
        assert (len(omniglot.background), len(omniglot.evaluation)) == (19_280, 13_180)
    assert [len({picture.label for picture in omniglot.minimal(split)}) for split in (1, 2)] == [136, 156]
    assert sum(len(run.queries) for run in omniglot.runs) == 400
    assert (omniglot.runs[0].queries[0].name, omniglot.runs[0].examples[0].name) == ("item01.png", "class08.png")


def test_seeded_runs_keep_to_one_alphabet_and_two_drawers(alphabet):
    pictures = alphabet("Greek") + alphabet("Latin")
    runs = seeded_runs(pictures, 40)
    assert runs == seeded_runs(pictures, 40) != seeded_runs(pictures, 40, seed=1)
    for run in runs:
        assert [path.parent for path in run.examples] == [path.parent for path in run.queries]
        assert len({path.parent for path in run.examples}) == 20
        assert len({path.parent.parent for path in run.examples}) == 1
        (example_drawer,), (query_drawer,) = ({path.stem[-2:] for path in side} for side in (run.examples, run.queries))
        assert example_drawer != query_drawer


def test_the_official_zips_are_read_as_they_are(served):
    shutil.move(served / "one-shot-classification/all_runs.zip", served)
    with open_omniglot(served) as zipped:
        assert {picture.label for picture in zipped.background} == {"Greek/character01", "Greek/character02"}
        assert zipped.runs[1].queries[0].is_file()


def test_training_on_the_whole_download_takes_only_the_background(served, tmp_path):
    result = train(served, tmp_path / "m", epochs=1, size=16, validation=0, report=False)
    assert Manifest.read(result.folder).notes["classes"]["training"] == 2


def test_missing_and_damaged_sets_say_what_to_do(tmp_path):
    with pytest.raises(InputError, match="lookalike download omniglot"), open_omniglot(tmp_path):
        pass
    (tmp_path / "images_background.zip").write_bytes(b"PK half a file")
    with pytest.raises(InputError, match="cannot be unpacked"), open_omniglot(tmp_path):
        pass
    with pytest.raises(InputError, match="lookalike download mnist"):
        read_mnist(tmp_path)


def test_mnist_reads_packed_or_not_but_never_truncated(data, tmp_path):
    digits, labels = read_mnist(data("mnist"))
    assert digits.shape == (10_000, 28, 28)
    assert labels[:5].tolist() == [7, 2, 1, 0, 4]
    for name in (IMAGES, LABELS):
        (tmp_path / name).write_bytes(gzip.decompress((data("mnist") / f"{name}.gz").read_bytes()))
    assert np.array_equal(read_mnist(tmp_path)[0], digits)
    (tmp_path / IMAGES).write_bytes((tmp_path / IMAGES).read_bytes()[:-1])
    with pytest.raises(InputError, match="not a whole idx file"):
        read_mnist(tmp_path)


def test_the_command_downloads_mnist_once(run, mirror, served, tmp_path):
    command = ["download", "mnist", "--data", str(tmp_path / "data"), "--mirror", mirror]
    run(*command)
    assert len(read_mnist(tmp_path / "data/mnist")[1]) == 10_000
    (served / f"{IMAGES}.gz").unlink()
    run(*command)


def test_a_broken_download_leaves_nothing_and_a_rerun_finishes(mirror, served, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="wrong checksum"):
        downloads.download("omniglot", tmp_path, mirror=mirror)
    assert not list((tmp_path / "omniglot").iterdir())

    sums = {name: hashlib.md5((served / name).read_bytes()).hexdigest() for name in downloads.SOURCES["omniglot"].files}
    monkeypatch.setitem(downloads.SOURCES, "omniglot", downloads.Source(mirror, sums))
    aside = shutil.move(served / "images_evaluation.zip", tmp_path)
    with pytest.raises(InputError, match="404"):
        downloads.download("omniglot", tmp_path, mirror=mirror)
    shutil.move(aside, served)
    with open_omniglot(downloads.download("omniglot", tmp_path, mirror=mirror)) as fetched:
        assert (len(fetched.background), len(fetched.evaluation), len(fetched.runs)) == (40, 20, 2)
