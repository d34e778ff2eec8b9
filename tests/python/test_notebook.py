from pathlib import Path

import nbclient
import nbformat


def test_the_tour_runs_and_shows_its_pictures(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(Path(__file__).parents[2] / "examples/tour.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)  # they would hold someone's paths
    nbclient.execute(notebook, timeout=600)
    shown = [
        output.get("data", {}).get("text/html", "") for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    (tmp_path / "tour.html").write_text("".join(shown))
    verdicts = [html for html in shown if "data:image" in html]
    for html, verdict in zip(verdicts, [">gear</strong>", ">failed</strong>", "5 × nut"], strict=True):
        assert verdict in html
