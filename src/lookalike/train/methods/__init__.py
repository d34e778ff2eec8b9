"""The published methods, a paper a file."""

from lookalike.train.methods.base import Method
from lookalike.train.methods.contrastive import Contrastive
from lookalike.train.methods.matching import Matching
from lookalike.train.methods.prototypical import Prototypical
from lookalike.train.methods.relation import Relation
from lookalike.train.methods.siamese import Siamese
from lookalike.train.methods.triplet import Triplet

METHODS: dict[str, type[Method]] = {
    "siamese": Siamese,
    "contrastive": Contrastive,
    "triplet": Triplet,
    "matching": Matching,
    "prototypical": Prototypical,
    "relation": Relation,
}
