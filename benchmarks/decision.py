"""Fit recognition's decision on simulated galleries of 24 domains, and measure it with each domain left out.

    python benchmarks/decision.py fit                   # rewrites src/lookalike/models/decisions.json
    python benchmarks/decision.py left-out [--profile general]
    python benchmarks/decision.py ablation              # takes each step out in turn

The first run embeds 4,000 pictures with each model. Figures are in percent, with 5% false accepts asked for.
"""

import argparse
import json
from collections.abc import Collection
from dataclasses import asdict, replace

import numpy as np
from decision_fit import Table, closed_confidences, fit_profile
from domains import DOMAINS, SET_ASIDE, Embedded, embedded
from galleries import CODES, Observed, draw, for_fitting, for_testing
from scipy.special import expit, logsumexp

from lookalike import Model
from lookalike.core.arrays import unit
from lookalike.core.calibration import DEFAULT_RATE
from lookalike.core.examples import Examples
from lookalike.models import decisions
from lookalike.models.catalogue import DEFAULT, LIGHT
from lookalike.models.decisions import DecisionProfile
from lookalike.models.heads import Head, ScoreScale
from lookalike.tasks.recognition import Rule

FITTED, TESTED, WHOLE = 88, 32, 6  # galleries of each domain
SCORED = (*(name for name in list(DOMAINS)[:17] if "faces" not in name), "faces", "yale-faces")
COLUMNS = ("one", "three", "found", "let in", "worst 10%", "+unlab.", "let in", "conf. gap", "closed gap")


def grouped(vectors: Embedded) -> Examples:
    return Examples.group(np.vstack(list(vectors.values())), [k for k, each in vectors.items() for _ in each])


class Bench:
    """One profile's domains, embedded. A specialised model is imitated by centring each domain on its own scale."""

    def __init__(self, profile: str, domains: Collection[str] = DOMAINS) -> None:
        model = Model.load(DEFAULT if profile == "joined" else LIGHT)
        self.sets = {name: embedded(model, name) for name in domains}
        self.vector_of = None
        if model.profile.reads_names:
            texts = [label for _, asked in self.sets.values() for label in asked]
            texts += [*CODES, *(f"{DOMAINS[name].noun} {number}" for name in domains for number in range(1, 5))]
            self.vector_of = dict(zip(texts, model.embed_names(texts), strict=True))
        if profile == "specialised":
            self.rules = {name: self._specialise(name) for name in domains}
            self.profile = replace(decisions.SPECIALISED, unrelated=-4)
            return
        rule, firsts = Rule.of(model), np.array([next(iter(asked.values()))[0] for _, asked in self.sets.values()])
        unrelated = np.median(rule.likeness(firsts, firsts)[np.triu_indices(len(firsts), 1)])
        self.rules, self.profile = dict.fromkeys(domains, rule), replace(rule.profile, unrelated=round(unrelated, 2))
        print(f"{model.name}: {ScoreScale.measure(model.head, [grouped(asked) for _, asked in self.sets.values()])}")

    def _specialise(self, name: str) -> Rule:
        head, (taught, asked) = Head("cosine"), self.sets[name]
        centre = grouped(asked).vectors.mean(0)
        first, second = ({label: unit(each - centre) for label, each in side.items()} for side in (taught, asked))
        self.sets[name] = (second if taught is asked else first), second
        return Rule(head, ScoreScale.measure(head, [grouped(second)]), decisions.SPECIALISED)

    def observe(self, purpose: str, **changes: float) -> list[Observed]:
        galleries = []
        for name, sets in self.sets.items():
            rng, rule = np.random.default_rng(list(f"{name} {purpose}".encode())), self.rules[name]
            if purpose == "fitting":
                others = (asked for other, (_, asked) in self.sets.items() if family(other) != family(name))
                foreign = np.array([each[0] for asked in others for each in list(asked.values())[:10]])
                draws = [for_fitting(sets, DOMAINS[name].noun, foreign, number, rng) for number in range(FITTED)]
            elif purpose == "testing":
                draws = [for_testing(sets, number, rng) for number in range(TESTED * (name in SCORED))]
            else:
                draws = [draw(sets, 30, lambda: int(purpose), rng) for _ in range(WHOLE * (name in SCORED))]
            rule = replace(rule, profile=replace(self.profile, **changes))
            galleries += [Observed.of(rule, name, drawn, self.vector_of) for drawn in draws]
        return galleries

    def accuracies(self, **changes: float) -> dict[str, list[float]]:
        """From one example and from three, with every label enrolled. Nothing that is fitted bears on them."""
        runs = [self.observe(shots, **changes) for shots in "13"]
        return {
            name: [np.mean([g.is_right.mean() for g in run if g.domain == name]) for run in runs]
            for name in SCORED
            if name in self.sets
        }


def family(name: str) -> str:
    return DOMAINS[name].family or name


def left_out(
    start: DecisionProfile,
    fitting: list[Observed],
    testing: list[Observed],
    without: Collection[str] = (),
    folds: int = 99,
) -> dict[str, list[float]]:
    names = list(dict.fromkeys(gallery.domain for gallery in testing))
    families, rows = list(dict.fromkeys(map(family, names))), {}
    for out in (families[fold::folds] for fold in range(min(folds, len(families)))):
        profile = fit_profile(start, [gallery for gallery in fitting if family(gallery.domain) not in out], without)
        rows |= {
            name: figures(profile, [g for g in testing if g.domain == name]) for name in names if family(name) in out
        }
    return {name: rows[name] for name in names}


def figures(profile: DecisionProfile, galleries: list[Observed]) -> list[float]:
    table, threshold = Table(galleries), profile.thresholds[decisions.RATES.index(DEFAULT_RATE)]
    alone, helped = (table.log_odds(profile, unlabelled=has) > threshold for has in (False, True))
    found, found_too = (table.by_domain(each & table.is_right, table.is_known)[0] for each in (alone, helped))
    let_in, let_in_too = (
        np.bincount(table.gallery, table.weights * each * ~table.is_known) for each in (alone, helped)
    )
    sure = np.hstack([np.exp(-logsumexp(-profile.sharpness * gallery.behind, axis=1)) for gallery in galleries])
    gap = np.average(np.minimum(sure, expit(table.log_odds(profile))) - table.is_right, weights=table.weights)
    behind, is_right = closed_confidences(galleries)
    closed_gap = np.mean(np.exp(-logsumexp(-profile.sharpness * behind, axis=1)) - is_right)
    return [found, let_in.mean(), np.quantile(let_in, 0.9), found_too, let_in_too.mean(), gap, closed_gap]


def show(name: str, row: Collection[float]) -> None:
    print(f"{name:34}", *(f"{100 * value:10.1f}" for value in row), flush=True)


def report(bench: Bench) -> None:
    accuracies = bench.accuracies()
    rows = {
        name: accuracies[name] + row
        for name, row in left_out(bench.profile, bench.observe("fitting"), bench.observe("testing")).items()
    }
    print(" " * 34, *(f"{column:>10}" for column in COLUMNS))
    for name, row in rows.items():
        show(name + " (set aside)" * (name in SET_ASIDE), row)
    show("Mean, without the faces", np.mean([row for name, row in rows.items() if "faces" not in name], axis=0))


def ablate(bench: Bench) -> None:
    """In five folds of domains. Thresholds are fitted again, so a step may show in what is found or is let in."""
    print(f"{'Without':34}", *(f"{column:>10}" for column in COLUMNS[:2]))
    steps = {
        "nothing": {},
        "whitening within labels": {"shrinkage": 1e6},
        "whitening between labels": {"between": 1e-9},
    }
    for step, changes in (steps | {"names in the ranking": {"name_weight": 0}}).items():
        show(step, np.mean(list(bench.accuracies(**changes).values()), axis=0))
    fitting, testing = bench.observe("fitting"), bench.observe("testing")
    table = Table(fitting)
    print(f"{'Without':34}", *(f"{column:>10}" for column in (*COLUMNS[2:7], "worst")))
    for step in ["nothing", *list(table.features | table.background_features)[1:]]:
        rows = np.array(list(left_out(bench.profile, fitting, testing, [step], folds=5).values()))
        show(step, [*rows.mean(0)[:5], rows[:, 1].max()])


def fit_all() -> None:
    benches = {name: Bench(name) for name in ("joined", "general", "specialised")}
    profiles = {name: asdict(fit_profile(bench.profile, bench.observe("fitting"))) for name, bench in benches.items()}
    chosen = ("shrinkage", "between", "name_weight")
    fitted = {name: {k: v for k, v in fields.items() if k not in chosen} for name, fields in profiles.items()}
    decisions.FILE.write_text(json.dumps(fitted, indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["fit", "left-out", "ablation"])
    parser.add_argument("--profile", choices=["joined", "general", "specialised"], default="joined")
    options = parser.parse_args()
    {"left-out": report, "ablation": ablate}[options.job](Bench(options.profile)) if options.job != "fit" else fit_all()
