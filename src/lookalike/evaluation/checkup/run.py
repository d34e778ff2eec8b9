"""`check_up`: what a gallery's own examples say about it, and what would improve it."""

import os
from collections import Counter
from dataclasses import replace

import numpy as np

from lookalike.core.examples import Examples
from lookalike.core.text import counted
from lookalike.errors import InputError
from lookalike.evaluation.checkup.left_out import leave_out
from lookalike.evaluation.checkup.records import CheckUp
from lookalike.evaluation.checkup.review import Review
from lookalike.evaluation.episodes import EpisodePool
from lookalike.evaluation.metrics import Estimate
from lookalike.evaluation.request import check_count
from lookalike.evaluation.wording import likely_range, share
from lookalike.gallery import Gallery
from lookalike.gallery.view import View
from lookalike.reports import check_writable, thumbnail_uri, write_page
from lookalike.tasks.recognition.task import FEWEST_PICTURES, left_out_probes

MOST_EXAMPLES = 100_000
_PRIOR_PICTURES = 5  # the rate that was asked for counts as so many, since a few labels can easily let none in
_FROM_KNOWN = "Found is measured on the known pictures of the calibration, and accuracy on the examples."
_FROM_EXAMPLES = (
    "Found is stricter than accuracy: a picture must be accepted too, and each example's closest sibling is left out "
    "with it. Examples taken in one sitting still flatter both. For true ones, give `lookalike calibrate --known` "
    "pictures from another day."
)


def check_up(gallery: Gallery, *, top: int = 10, report: str | os.PathLike[str] | None = None) -> CheckUp:
    """Foretell how a gallery will do, by leaving its examples and labels out in turn. It never changes the gallery.

    Args:
        gallery: One with examples.
        top: How many confusable labels, suspect examples and labels in need to name.
        report: An HTML page to write.
    """
    if not isinstance(gallery, Gallery):
        raise InputError("check_up takes a Gallery. Open one with Gallery(location, create=False).")
    check_count("top", top, 1)
    if report is not None:
        check_writable(report)
    view, rate, records = gallery.view(), gallery.threshold().false_accept_rate, gallery.examples()
    sizes, threshold = Counter(r.label for r in records), view.state.calibration.threshold(view.rule.profile, rate)
    kept = EpisodePool.of([record.label for record in records]).thinned(MOST_EXAMPLES, 2, seed=0)
    # Read in the order of the labels, since grouping them afterwards would hold the vectors twice.
    records = sorted((records[row] for row in kept), key=lambda record: record.label)
    names, counts = np.unique(np.array([record.label for record in records], object), return_counts=True)
    examples = Examples(gallery.vectors(records), counts, names, np.arange(len(records)))
    answers, found = leave_out(view, examples, threshold)

    verdict = "With one label there is nothing to confuse. Add another label, and check again."
    result = CheckUp(verdict, None, None, 1, sizes.total(), 0, (), (), (), ())
    if len(sizes) > 1:
        result = _findings(Review(view.rule, examples, records, answers), sizes, top)
    notes = () if found is None else (_FROM_EXAMPLES,)
    if (known := view.given.known) and len(known.vectors) >= FEWEST_PICTURES:
        labels, log_odds = view.best_matches(view.state, known.vectors, None)
        found, notes = float(np.mean((labels == known.names[known.labels]) & (log_odds > threshold))), (_FROM_KNOWN,)
    let_in = _false_accepts(view, rate, threshold)
    shares = {"known pictures to be found": found, "unknown ones to be let in": let_in}
    expected = ", and ".join(f"about {share(value)} of {what}" for what, value in shares.items() if value is not None)
    verdict = result.verdict + f" With {rate * 100:g}% false accepts asked for, expect {expected}." * bool(expected)
    result = replace(result, verdict=verdict, found=found, false_accepts=let_in, notes=notes + result.notes)
    if report is not None:
        write_page(report, "check_up.html", found=result, uri=lambda shown: thumbnail_uri(gallery.picture(shown.id)))
    return result


def _findings(review: Review, sizes: Counter[str], top: int) -> CheckUp:
    credit, notes = review.answers.credit[review.is_tested], []
    verdict = "Every label has one example, so accuracy cannot be measured. Add a second picture of each."
    accuracy = ci95 = None
    if len(credit):
        estimate = Estimate.over([credit], [np.arange(len(credit))])
        accuracy, ci95 = estimate.mean, estimate.ci95
        verdict = (
            f"Left out in turn, {share(accuracy)} of {counted(len(credit), 'example')} were still given the "
            f"right one of {len(sizes):,} labels ({likely_range(accuracy, ci95)})."
        )
        if lone := sum(size == 1 for size in sizes.values()):
            notes.append(f"Accuracy leaves out {counted(lone, 'label')} with only one example.")
    if len(review.labels) < sizes.total():
        notes.append(f"The gallery is large, so {len(review.labels):,} of its {sizes.total():,} examples were checked.")
    confusable, mistakes = tuple(review.confusable(top)), review.is_mistake.sum()
    if (listed := sum(pair.mistakes for pair in confusable)) < mistakes:
        notes.append(f"The pairs of labels that are listed make {listed:,} of the {mistakes:,} mistakes.")
    lists = confusable, tuple(review.suspects(top)), tuple(review.needs(top, sizes)), tuple(notes)
    return CheckUp(verdict, accuracy, ci95, len(sizes), sizes.total(), len(credit), *lists)


def _false_accepts(view: View, rate: float, threshold: float) -> float | None:
    """Measured on the unknown pictures if there are enough, and otherwise on each label as if it were not enrolled."""
    calibration, examples = view.state.calibration, view.sample()
    strangers = calibration.unknown
    if len(strangers) < FEWEST_PICTURES and len(examples.counts) > 1:
        strangers = calibration.probes
        if not len(strangers):
            strangers = left_out_probes(view.rule, view.state, examples, view.name_vectors(examples.names))
    let_in = (strangers > threshold).sum() + _PRIOR_PICTURES * rate
    return float(let_in / (len(strangers) + _PRIOR_PICTURES)) if len(strangers) else None
