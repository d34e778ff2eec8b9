"""Error rates on the last 24 writers of `signatures`, for a model that was trained on the first 40.

python benchmarks/signatures.py [errors] [devices] [calibration] [--model NAME_OR_FOLDER | --minutes 15]
"""

import argparse
import tempfile

import numpy as np
from common import unpacked

from lookalike import Gallery, Model
from lookalike.core.examples import Examples
from lookalike.datasets.paper import photographed, recoloured, rescanned
from lookalike.evaluation.metrics import Roc
from lookalike.images import load_picture
from lookalike.train import train

TRAINED, EACH, SHOTS = 40, 12, 4


class Writers:
    """Each is enrolled from their first genuine signatures. The later ones and the forgeries are the claims."""

    def __init__(self, model, folders):
        self.model, self.names = model, [folder.name for folder in folders]
        genuine, self.forged = (
            {folder.name: sorted((folder / side).iterdir())[:EACH] for folder in folders}
            for side in ("genuine", "forged")
        )
        self.references = {name: files[:SHOTS] for name, files in genuine.items()}
        self.genuine = {name: files[SHOTS:] for name, files in genuine.items()}

    def scores(self, claims, shots=SHOTS, change=None):
        """Against the writer that is claimed, and against all the others."""
        references = self.model.embed(file for name in self.names for file in self.references[name][:shots])
        scorer = self.model.head.fit(Examples.group(references, np.repeat(self.names, shots)))
        files = [file for name in self.names for file in claims[name]]
        images = (change(load_picture(file), seed) for seed, file in enumerate(files)) if change else files
        scores = scorer.scores(self.model.embed(images))
        is_claimed = np.repeat(np.eye(len(self.names), dtype=bool), [len(claims[name]) for name in self.names], axis=0)
        return scores[is_claimed], scores[~is_claimed]


def equal_errors(true, false):
    return f"{100 * Roc.of(true, false).equal_error_rate:.1f}"


def errors(writers):
    for shots in (1, SHOTS):
        (true, strangers), (forged, _) = (writers.scores(side, shots) for side in (writers.genuine, writers.forged))
        accepts = ", ".join(f"{Roc.of(true, forged).true_accepts_at(rate):.0%} at {rate:.0%}" for rate in (0.01, 0.05))
        print(f"{shots} genuine: equal errors {equal_errors(true, forged)} against forgeries", end="")
        print(f" and {equal_errors(true, strangers)} against strangers; true accepts {accepts}")


def devices(writers):
    true, forged = (writers.scores(side)[0] for side in (writers.genuine, writers.forged))
    for change in (recoloured, rescanned, photographed):
        new_true, new_forged = (writers.scores(side, change=change)[0] for side in (writers.genuine, writers.forged))
        cases = {"genuine": (new_true, forged), "forged": (true, new_forged), "both": (new_true, new_forged)}
        print(f"{change.__name__}:", ", ".join(f"{name} {equal_errors(*sides)}" for name, sides in cases.items()))


def calibration(writers):
    """Calibrate on half of the writers' forgeries, and check the claims of the other half."""
    random, shares = np.random.default_rng(0), {0.05: [], 0.1: []}
    for _ in range(5):
        halves = np.split(random.permutation(writers.names), 2)
        for seen, unseen in (halves, halves[::-1]):
            gallery = Gallery(model=writers.model)
            gallery.add_labelled([(name, file) for name, files in writers.references.items() for file in files])
            gallery.calibrate(forged={str(name): writers.forged[name] for name in seen})
            for rate, rows in shares.items():
                rows.append([accepted(gallery, side, unseen, rate) for side in (writers.forged, writers.genuine)])
    for rate, rows in shares.items():
        forged, genuine = np.transpose(rows)
        print(
            f"{rate:.0%} asked for: {forged.mean():.1%} of forgeries ({forged.min():.1%} to {forged.max():.1%})", end=""
        )
        print(f" and {genuine.mean():.1%} of genuine signatures accepted")


def accepted(gallery, claims, names, rate):
    return np.mean(
        [gallery.verify_label(str(n), file, false_accept_rate=rate).same for n in names for file in claims[n]]
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (errors, devices, calibration)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--model")
    parser.add_argument("--minutes", type=float, default=15)
    options = parser.parse_args()
    folders = sorted(unpacked("signatures").iterdir())
    with tempfile.TemporaryDirectory() as out:
        if not options.model:
            files = [
                (f"{w.name}/{file.parent.name}", file) for w in folders[:TRAINED] for file in sorted(w.glob("*/*"))
            ]
            train(files, out, method="siamese", minutes=options.minutes, report=False, progress=True)
        tested = Writers(Model.load(options.model or out), folders[TRAINED:])
        for name in options.parts or parts:
            parts[name](tested)
