"""The photos that finding is measured and fitted on, and their boxes."""

import csv
import json
from pathlib import Path

import numpy as np
from common import by_label, unpacked
from PIL import Image, ImageFilter

from lookalike.datasets.records import AnnotatedPhoto
from lookalike.datasets.synthetic import ENROLLED, STRANGERS, draw_tray
from lookalike.finding.boxes import shared_areas
from lookalike.images import Box, load_picture

SETS = ("cards", "cells", "shelves", "snacks")
_HELD_OUT = 24

Boxed = tuple[Image.Image, list[tuple[str, Box]]]


def split(name: str) -> tuple[list[AnnotatedPhoto], list[AnnotatedPhoto]]:
    """The photos that figures are reported on, and the rest, which give examples and settings."""
    root = unpacked(f"scenes/{name}")
    listed = sorted(json.loads((root / "boxes.json").read_text()).items())
    photos = [
        AnnotatedPhoto(root / "images" / file, [(thing["label"], tuple(thing["box"])) for thing in things])
        for file, things in (listed[index] for index in np.random.default_rng(0).permutation(len(listed)))
    ]
    return photos[:_HELD_OUT], photos[_HELD_OUT:]


def for_fitting() -> dict[str, list[Boxed]]:
    """Sets that share their photos share the first word of their names."""
    sets = {
        name: [(load_picture(photo.path), photo.boxes) for photo in split(name)[1][:count]]
        for name, count in {"cards": 32, "cells": 16, "snacks": 36}.items()
    }
    rng, kinds = np.random.default_rng(0), [*ENROLLED, *STRANGERS]
    counts = [{kind: rng.integers(1, 5) for kind in rng.permutation(kinds)[:5].tolist()} for _ in range(10)]
    sets["trays"] = [draw_tray(own, 100 + seed, scales=(0.6, 1.6)) for seed, own in enumerate(counts)]
    sets["trays"] += [draw_tray(own, 200 + seed, scales=(0.4, 0.7)) for seed, own in enumerate(counts[:4])]
    sets |= {"things": model_labelled("things"), "shop cartons": model_labelled("cartons")}
    sets["shop hands"] = model_labelled("hands")
    grounds = [files[0] for name in ("objects", "domains/flowers") for files in by_label(name).values()]
    for name, count in {"kinds": 28, "heads": 12}.items():
        pool = model_labelled(name)
        sets[f"pasted {name}"] = [_collage(grounds[rng.integers(len(grounds))], pool, rng) for _ in range(count)]
    return sets


def model_labelled(name: str) -> list[Boxed]:
    """Photos with one box each. Those in scenes.csv, in percent, are OWL-ViT's answers to the things' names."""
    photos = []
    for row in csv.DictReader(Path(__file__).with_suffix(".csv").read_text().splitlines()):
        if row["set"] == name:
            picture = load_picture(unpacked(row["path"]))
            shares = np.array([row[edge] for edge in ("left", "top", "right", "bottom")], int) / 100
            photos.append((picture, [(row["label"], tuple((shares * (picture.size * 2)).astype(int).tolist()))]))
    return photos


def _collage(ground: Path, pool: list[Boxed], rng: np.random.Generator) -> Boxed:
    """Up to five photos, of sizes that differ fourfold, faded into another."""
    collage, boxes, places = load_picture(ground).resize((640, 480)), [], np.zeros((0, 4))
    for _ in range(rng.integers(1, 12)):
        picture, [(label, box)] = pool[rng.integers(len(pool))]
        scale = np.exp(rng.uniform(*np.log([110, 400]))) / max(picture.size)
        size = (scale * np.array(picture.size)).astype(int)
        corner = rng.integers(0, collage.size - size)
        place, edge = np.hstack([corner, corner + size]), max(3, int(size.min()) // 25)
        if len(boxes) < 5 and not shared_areas(place[None], places).any():
            mask = Image.new("L", size.tolist())
            mask.paste(255, (edge, edge, *(size - edge)))
            collage.paste(picture.resize(mask.size), corner.tolist(), mask.filter(ImageFilter.GaussianBlur(edge / 1.5)))
            boxes.append((label, tuple((scale * np.array(box) + np.tile(corner, 2)).astype(int).tolist())))
            places = np.vstack([places, place])
    return collage, boxes
