"""A shop's photos from two visits: examples come from the first, and queries from the second."""

import pytest

from lookalike import Gallery


class Shop:
    MILKS = ("Arla-Ecological-Medium-Fat-Milk", "Arla-Medium-Fat-Milk", "Arla-Standard-Milk")
    DOZEN = (
        *MILKS,
        "Avocado",
        "Banana",
        "Golden-Delicious",
        "Granny-Smith",
        "Lemon",
        "Lime",
        "Orange",
        "Pineapple",
        "Red-Bell-Pepper",
    )
    TEN = (
        "Arla-Standard-Milk",
        "Avocado",
        "Banana",
        "Carrots",
        "Garlic",
        "Leek",
        "Lemon",
        "Pineapple",
        "Red-Bell-Pepper",
        "Watermelon",
    )

    def __init__(self, model, folder):
        self.model, self.folder = model, folder
        self.labels = sorted(label.name for label in (folder / "test").iterdir())

    def photo(self, label, number, visit="test"):
        return self.folder / visit / label / f"{label}_{number:03}.jpg"

    def gallery(self, labels, shots=1, location=None):
        gallery = Gallery(location, model=self.model)
        gallery.add_labelled((label, self.photo(label, n + 1, "train")) for label in labels for n in range(shots))
        return gallery

    def queries(self, labels, numbers=(1, 5, 9)):
        photos = [(label, self.photo(label, number)) for label in labels for number in numbers]
        return [(label, photo) for label, photo in photos if photo.exists()]

    def strangers(self, labels):
        return [self.photo(label, 1) for label in self.labels if label not in labels]

    def found(self, gallery, queries, **options):
        results = gallery.recognize_many([photo for _, photo in queries], **options)
        return sum(result.label == label for result, (label, _) in zip(results, queries, strict=True)) / len(queries)


@pytest.fixture(scope="session")
def shop(model, data):
    return Shop(model, data("grocery"))
