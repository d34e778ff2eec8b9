"""A recognition as a card: the picture beside its closest examples."""

from lookalike.core.text import chance
from lookalike.images import ImageSource
from lookalike.reports.page import thumbnail_uri
from lookalike.reports.sheet import Card, ExampleUris, Picture, Sheet
from lookalike.results import Candidate, Recognition


def recognition_sheet() -> Sheet:
    guide = (
        "Each picture stands beside the closest example of its likeliest labels. "
        "Confidence is the chance that the first of them is right."
    )
    return Sheet("Recognised pictures", guide, most=2000)


def recognition_card(result: Recognition, name: str, image: ImageSource | None, example_uri: ExampleUris) -> Card:
    return Card(
        result.label or (f"unknown; perhaps {result.perhaps}" if result.perhaps else "unknown"),
        "good" if result.label else "warn",
        facts=[f"{chance(result.confidence)} that it is {result.candidates[0].label}"],
        picture=Picture(thumbnail_uri(image), name),
        neighbours=[Picture(example_uri(c.example.id), c.label, f"score {c.score:.2f}") for c in result.candidates],
    )


def candidate_card(match: Candidate, *_: object, example_uri: ExampleUris) -> Card:
    facts = [f"score {match.score:.2f}", *(f"{name}: {text}" for name, text in match.details.items())]
    return Card(match.label, facts=facts, picture=Picture(example_uri(match.example.id), match.example.path or ""))
