import base64
import csv
import html
import io
import re

from PIL import Image

from lookalike import Gallery

HOSTILE = ["<script>alert(1)", "=1+1", "$x^$ \x1b[31m", "한글"]


def embedded_pictures(page):
    """Also checks that the page fetches nothing."""
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(source.startswith("data:image/") for source in sources) and "<script" not in page
    return [Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))) for source in sources]


def test_the_first_row_is_the_chosen_model(run, steel):
    rows = run("evaluate", steel, "--json").rows
    assert [(row["model"], row["ways"], row["shots"]) for row in rows] == [
        (name, 6, shots) for shots in (1, 5) for name in ("dinov2-small", "raw pixels")
    ]
    assert rows[1]["accuracy"] + 0.2 < rows[0]["accuracy"] < rows[2]["accuracy"] <= 1
    assert 0 < rows[0]["ci95_episodes"] < rows[0]["ci95"] < 0.25


def test_the_report_stands_alone_and_labels_stay_text(cli, tiny, paint, tmp_path):
    for number, label in enumerate(HOSTILE):
        paint(f"data/{label}/{{}}.png", 4, look=number // 2)
    (tmp_path / "data" / HOSTILE[0] / "<b>.png").touch()
    task = ["--model", tiny.reference, "--ways", 3, "--shots", 2, "--episodes", 8]
    done = cli("evaluate", tmp_path / "data", *task, "--report", tmp_path / "report.html", status=1)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    verdict, _, header, first, floor = done.stdout.splitlines()
    assert verdict in page and "ACCURACY" in header and first.startswith("tiny") and floor.startswith("raw pixels")
    assert "<b>.png" in done.stderr and "<b>" not in page and "\x1b" not in page and "Glyph" not in done.stderr
    assert html.escape(HOSTILE[0]) in page and HOSTILE[3] in page
    sizes = [picture.size for picture in embedded_pictures(page)]
    assert page.count("<svg") == 7 and "nan" not in re.sub(r"data:image[^\"]*", "", page)
    assert sizes.count((4, 4)) == 3 * page.count("What it matched<br>") > 0


def test_a_gallery_gets_a_check_up(run, tiny, paint, tmp_path):
    with Gallery(tmp_path / "parts.db", model=tiny) as gallery:
        for number, label in enumerate(HOSTILE):
            gallery.add(label, *paint("{}.png", 3, look=number // 2))
    (row,) = run("evaluate", tmp_path / "parts.db", "--json", "--report", tmp_path / "report.html").rows
    assert 0 < row["accuracy"] < 1 and row["ci95"] > 0 and row["tested"] == 12
    assert embedded_pictures((tmp_path / "report.html").read_text(encoding="utf-8"))
    findings = list(csv.DictReader(io.StringIO(run("evaluate", tmp_path / "parts.db", "--csv").stdout)))
    assert {finding["finding"] for finding in findings} == {"needs a picture", "confusable", "suspect"}
    assert "'=1+1" in {finding["label"] for finding in findings}
    assert "does not take --ways" in run("evaluate", tmp_path / "parts.db", "--ways", 2, status=2).stderr


def test_a_mistyped_path_makes_no_file(run, tmp_path):
    assert "does not exist" in run("evaluate", tmp_path / "typo.db", status=2).stderr
    assert not any(tmp_path.iterdir())
