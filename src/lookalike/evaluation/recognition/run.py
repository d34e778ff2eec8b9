"""Draw the episodes, embed, measure every model and head beside raw pixels, and report."""

from collections.abc import Sequence

import numpy as np

from lookalike.core.arrays import Indices, Vectors
from lookalike.core.examples import Examples
from lookalike.datasets.labelled import details_of
from lookalike.errors import InputError
from lookalike.evaluation.recognition import wording
from lookalike.evaluation.recognition.dataset import Dataset
from lookalike.evaluation.recognition.grouping import GroupRule, Source
from lookalike.evaluation.recognition.report import Report
from lookalike.evaluation.recognition.tasks import MORE_SHOTS, Protocol
from lookalike.evaluation.records import Evaluation
from lookalike.evaluation.request import Request
from lookalike.evaluation.systems import System, names_of
from lookalike.models.decisions import GENERAL, SPECIALISED
from lookalike.models.heads import Head, ScoreScale
from lookalike.tasks.recognition import Rule

OWN_HEAD = "own"
_SHARP = 1e-4  # attention at this temperature sees only the nearest example
HEADS = {name: Head(name) for name in ("adaptive", "cosine", "euclidean")}
HEADS["nearest"] = Head("cosine", "attention", _SHARP)
_PIXEL_HEAD = Head("euclidean", "attention", _SHARP)


def evaluate_recognition(
    request: Request, data: Source, queries: Source | None, rule: GroupRule, heads: Sequence[str], ways: int | None
) -> Evaluation:
    if len(request.rates) > 1:
        raise InputError("Recognition is measured at one --false-accept-rate. Give it once.")
    examples, asked = rule.read(data), rule.read(queries) if queries else []
    is_query = [False] * len(examples) + [True] * len(asked) if queries else None
    most_shots = max([count for count in request.shots if count != "all"], default=MORE_SHOTS)
    listed = Dataset(examples + asked, is_query, rule.grouping_of(examples + asked))
    listed = listed.thinned(request.max_pictures, most_shots + 1, request.seed)
    Protocol(listed.pool, ways, request).tasks()  # an impossible one fails now, before the long part

    embeddings = request.embed([picture.image for picture in listed.pictures])
    dataset, rows = listed.distinct(embeddings.digests)
    for source, usable in ((data, listed.pool.may_teach), (queries, listed.pool.may_ask)):
        if source and not usable[rows].any():
            problem = f"{source.path} has no usable picture of its own."
            raise InputError("\n".join([problem, *dataset.notes, *embeddings.errors[:3]]))
    labels, systems = dataset.pool.labels, []
    for model, name in zip(request.models, request.model_names, strict=True):
        vectors = embeddings.vectors.pop(0)[rows]
        for head in dict.fromkeys(OWN_HEAD if HEADS.get(head) == model.head else head for head in heads):
            if head == OWN_HEAD:
                names = names_of(model, dataset.names, details_of(dataset.pictures))
                systems.append(System(name, model.head.kind, Rule.of(model), vectors, labels, names))
            else:
                systems.append(System(name, head, _measured_rule(HEADS[head], vectors, labels), vectors, labels))
    pixels = np.divide(embeddings.pixels[rows], 255, dtype=np.float32)
    systems.append(System("raw pixels", "nearest", _measured_rule(_PIXEL_HEAD, pixels, labels), pixels, labels))

    protocol = Protocol(dataset.pool, ways, request)
    tasks = protocol.tasks()
    measured = [protocol.measure(task, systems) for task in tasks]
    results = [[each.result for each in task] for task in measured]
    evaluation = Evaluation(
        verdict=wording.verdict(results),
        results=tuple(result for task in results for result in task),
        labels=len(dataset.names),
        pictures=len(dataset.pictures),
        notes=tuple(wording.notes(dataset, ways, tasks, results[0][0])),
        errors=embeddings.errors,
    )
    if request.report:
        Report(evaluation, dataset, protocol, systems, tasks, measured).write(request.report, data.path)
    return evaluation


def _measured_rule(head: Head, vectors: Vectors, labels: Indices) -> Rule:
    """Only a model's own head comes with a scale for its scores. Any other gets one from the evaluated pictures."""
    scale = ScoreScale.measure(head, [Examples.group(vectors, labels)])
    return Rule(head, scale, GENERAL if head.kind == "adaptive" else SPECIALISED)
