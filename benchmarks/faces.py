"""The face model's scores, its false accepts among many people, and its speed beside OpenCV's own pipeline."""

import sys
import time

import cv2
import numpy as np
import onnx
from common import by_label, machine, target
from PIL import Image

from lookalike import Gallery, Model
from lookalike.core.arrays import unit
from lookalike.images import load_picture
from lookalike.models.faces.networks import SFACE, YUNET
from lookalike.models.weights import fetch

RATE, DRAWS = 0.05, 10


def simulated(people: list[np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    """`[count, 2, D]`: two photos of each of many people, who differ as the real ones do.

    A person is a random direction plus the real people's mean. A photo adds one real photo's departure from its
    person's mean, turned at random. Both are drawn in a subspace that gives strangers the real spread of scores.
    """
    means, vectors = np.array([own.mean(0) for own in people]), np.vstack(people)
    centre, spread = vectors.mean(0), strangers(people).std()
    departures = np.hstack([np.linalg.norm(own - own.mean(0), axis=1) for own in people])
    width = min(len(centre), round(((1 - centre @ centre) / spread) ** 2))
    axes = np.linalg.qr(np.column_stack([centre, rng.normal(size=(len(centre), width))]))[0][:, 1:].T
    identities = unit(rng.normal(size=(count, 1, width))) * np.linalg.norm(means - centre, axis=1).mean()
    photos = unit(rng.normal(size=(count, 2, width))) * rng.choice(departures, (count, 2, 1))
    return unit(centre + (identities + photos) @ axes).astype(np.float32)


def strangers(people: list[np.ndarray]) -> np.ndarray:
    """The cosines between photos of different people."""
    return np.hstack([(own @ other.T).ravel() for n, own in enumerate(people) for other in people[:n]])


def among_many(model: Model, people: list[np.ndarray], count: int) -> bool:
    """Some real people are enrolled among the simulated ones, and the other real ones are strangers."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(DRAWS):
        real, drawn = [people[n] for n in rng.permutation(len(people))], simulated(people, count + 200, rng)
        half, gallery = len(real) // 2, Gallery(model=model)
        examples = np.vstack([[own[0] for own in real[:half]], drawn[half:count, 0]])
        gallery.add_vectors([str(n) for n in range(count)], examples)
        known = gallery.recognize_many(np.array([own[-1] for own in real[:half]]), false_accept_rate=RATE)
        others = np.vstack([own[-3:] for own in real[half:]]), drawn[count:, 1]
        let_in = [
            np.mean([r.label is not None for r in gallery.recognize_many(v, false_accept_rate=RATE)]) for v in others
        ]
        rows.append([np.mean([result.label == str(n) for n, result in enumerate(known)]), *let_in])
    found, real_let_in, drawn_let_in = 100 * np.mean(rows, 0)
    print(f"Among {count:,} people: {found:.1f}% of real ones found; {real_let_in:.1f}% of real strangers let in")
    return target("Simulated strangers let in, %", drawn_let_in, at_most=100 * RATE + 1)  # two standard errors


def against_opencv(model: Model, name: str, photos: list[Image.Image]) -> bool:
    """On one thread each. OpenCV refuses SFace's file as it is, since that lists its weights as inputs."""
    cv2.setNumThreads(1)
    yunet, sface = fetch([YUNET, SFACE])
    network = onnx.load(sface)
    del network.graph.input[1:]
    detector = cv2.FaceDetectorYN.create(str(yunet), "", (320, 320), 0.8)
    embedder = cv2.FaceRecognizerSF.create(
        "onnx", np.frombuffer(network.SerializeToString(), np.uint8), np.zeros(0, np.uint8)
    )

    def peer(photo: Image.Image) -> None:
        pixels = cv2.cvtColor(np.asarray(photo), cv2.COLOR_RGB2BGR)
        detector.setInputSize(photo.size)
        for face in detector.detect(pixels)[1]:
            embedder.feature(embedder.alignCrop(pixels, face))

    times = np.zeros(2)
    for number, photo in enumerate([photos[0], *photos]):
        for side, work in enumerate((model.embed_subjects, peer)):
            start = time.process_time()
            work(photo)
            times[side] += (time.process_time() - start) * (number > 0)
    print(f"{name}: {1000 * times[0] / len(photos):.0f} ms a photo; OpenCV {1000 * times[1] / len(photos):.0f}")
    return target(f"{name} a second, against OpenCV", times[1] / times[0], at_least=1)


def group_photo(portraits: list[Image.Image]) -> Image.Image:
    photo = Image.new("RGB", (1280, 720), "grey")
    for place, portrait in enumerate(portraits):
        photo.paste(portrait, (40 + place % 4 * 300, 80 + place // 4 * 300))
    return photo


if __name__ == "__main__":
    print(machine())
    model = Model.load("faces")
    olivetti, yale = (list(by_label(name).values()) for name in ("faces", "domains/yale-faces"))
    people = [model.embed(files[:6]) for files in olivetti]
    for name, own in {"Olivetti": people, "Yale": [model.embed(files) for files in yale]}.items():
        print(f"{name}: different people score {strangers(own).mean():.3f} ± {strangers(own).std():.3f}")
    portraits = [load_picture(files[0]) for files in yale]
    groups = [group_photo(portraits[start : start + 8]) for start in range(4)]
    speeds = [against_opencv(model, *pair) for pair in (("Portraits", portraits), ("Group photos", groups))]
    sys.exit(not all([among_many(model, people, 1000), *speeds]))
