"""The published methods, a paper a file."""

from lookalike.train.methods.base import Method
from lookalike.train.methods.contrastive import Contrastive
from lookalike.train.methods.matching import Matching
from lookalike.train.methods.prototypical import Prototypical
from lookalike.train.methods.relation import Relation
from lookalike.train.methods.siamese import PublishedSiamese, Siamese
from lookalike.train.methods.triplet import Triplet
from lookalike.train.settings import Settings

METHODS: dict[str, type[Method]] = {
    "siamese": Siamese,
    "contrastive": Contrastive,
    "triplet": Triplet,
    "matching": Matching,
    "prototypical": Prototypical,
    "relation": Relation,
}


def build_method(shape: tuple[int, ...], settings: Settings) -> Method:
    is_published_siamese = settings.as_published and settings.method == "siamese"
    return (PublishedSiamese if is_published_siamese else METHODS[settings.method])(shape, settings)
