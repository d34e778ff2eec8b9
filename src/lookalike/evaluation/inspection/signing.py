"""The table that a quality engineer signs: the defects that escape and the good parts that fail, at several rates."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lookalike.core.calibration import check_rate
from lookalike.core.progress import Progress, tracked
from lookalike.core.text import counted
from lookalike.errors import InputError, PictureError
from lookalike.evaluation.inspection.layout import Category, categories_in
from lookalike.inspection import GOOD, Inspector, Settings
from lookalike.inspection.folders import read_parts
from lookalike.reports import write_page
from lookalike.reports.record import Record

RATES = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Mistakes(Record):
    count: int
    parts: int
    at_most: float
    """The share on the line, with 95% confidence (Clopper-Pearson), if these parts are a fair sample of it."""

    @classmethod
    def of(cls, are_wrong: Sequence[bool]) -> "Mistakes":
        from scipy.special import betaincinv

        count, parts = int(sum(are_wrong)), len(are_wrong)
        return cls(count, parts, float(betaincinv(count + 1, parts - count, 0.95)) if count < parts else 1.0)

    def __str__(self) -> str:
        return f"{self.count} (≤{self.at_most:.0%})"


@dataclass(frozen=True)
class AtRate(Record):
    """What the inspector does when it is set to one false-alarm rate."""

    false_alarm_rate: float
    threshold: float
    good_failed: Mistakes
    escaped: Mistakes
    escaped_by_kind: dict[str, Mistakes]


@dataclass(frozen=True)
class SignOff(Record):
    rates: tuple[AtRate, ...]
    notes: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    """Pictures left out because they could not be read."""

    def table(self) -> list[list[str]]:
        """Return it as text, with a column for each rate. The first row has the headings."""
        lines = {"good parts that fail": [each.good_failed for each in self.rates]}
        lines["defects that escape"] = [each.escaped for each in self.rates]
        lines |= {f"· {k}": [each.escaped_by_kind[k] for each in self.rates] for k in self.rates[0].escaped_by_kind}
        return [
            ["false-alarm rate", "parts", *(f"{100 * each.false_alarm_rate:g}%" for each in self.rates)],
            ["threshold", "", *(f"{each.threshold:.2f}" for each in self.rates)],
            *([name, str(row[0].parts), *map(str, row)] for name, row in lines.items()),
        ]


def sign_off(
    parts: str | os.PathLike[str],
    inspector: Inspector | None = None,
    *,
    rates: Sequence[float] = RATES,
    report: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> SignOff:
    """Inspect parts whose state is known, and count the mistakes at each rate. `Inspector.configure` stores a rate.

    Args:
        parts: A folder with `good/` and a subfolder for each kind of defect, a list with such labels, or a folder in
            MVTec AD's layout.
        inspector: Its own examples are left out. If it is absent or empty, an inspector in memory is made from every
            second good part, or from `train/good`.
        rates: The false-alarm rates to try, beside the inspector's own.
        report: Where to write an HTML page.
        progress: Called with how many pictures are done, and of how many.
    """
    rates, root = [check_rate(rate, "false-alarm rate") for rate in rates], Path(parts)
    category = Category.read(root) if categories_in(root) == [root] else None
    listed = read_parts(root / "test" if category else root)
    good = [picture.image for picture in listed if picture.label == GOOD]
    if not 0 < len(good) < len(listed):
        raise InputError(f"{root} needs good parts in {GOOD}/, and a folder beside that for each kind of defect.")
    notes, errors, scores = [], list[str](), dict[str, list[float]]()
    if inspector is None or not inspector.labels():
        inspector = Inspector(model=inspector.model if inspector else None)
        errors += inspector.add_good(*(category.good if category else good[::2]), skip_errors=True).errors
        notes.append(f"The inspector was made from {counted(len(inspector.examples()), 'good picture')}.")
    outcomes = tracked(inspector.inspect_each(picture.image for picture in listed), len(listed), progress)
    for picture, outcome in zip(listed, outcomes, strict=True):
        if isinstance(outcome, PictureError):
            errors.append(str(outcome))
        elif not inspector.taught_from(picture.image):
            scores.setdefault(picture.label, []).append(outcome.score)
    if GOOD not in scores or len(scores) < 2:
        raise InputError(f"{root} needs readable good and defective parts that the inspector was not taught. Add some.")
    tested, limit = sum(map(len, scores.values())), inspector.threshold()
    notes += [f"{counted(tested, 'part')} of {len(listed):,} were tested: none that the inspector learned from."]
    result = SignOff(at_rates(inspector, scores, rates), (*notes, limit.note), tuple(dict.fromkeys(errors)))
    if report:
        write_page(report, "sign_off.html", source=root.absolute().name, evaluation=result, inspector=inspector)
    return result


def at_rates(
    inspector: Inspector,
    scores: Mapping[str, Sequence[float]],
    rates: Sequence[float],
    settings: Settings | None = None,
) -> tuple[AtRate, ...]:
    """`scores` are the inspector's, by the parts' true labels."""
    rows = []
    for rate in sorted({*rates, (settings or inspector.settings).false_alarm_rate}):
        threshold = inspector.threshold(rate, settings=settings).score
        passed = {kind: [score <= threshold for score in scores[kind]] for kind in sorted(scores)}
        good_failed = Mistakes.of([not each for each in passed.pop(GOOD)])
        escaped = Mistakes.of([each for of_kind in passed.values() for each in of_kind])
        rows.append(AtRate(rate, threshold, good_failed, escaped, {k: Mistakes.of(each) for k, each in passed.items()}))
    return tuple(rows)
