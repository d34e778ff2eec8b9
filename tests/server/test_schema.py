"""Requests generated from the server's own OpenAPI description."""

import os
import subprocess
import sys
from pathlib import Path

from lookalike.inspection.synthetic import draw_board

HOOKS = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("schemathesis_hooks.py"))}


def test_no_generated_request_gets_a_5xx_or_an_undescribed_answer(serve, gallery, inspector, tmp_path):
    inspector.add_good(draw_board(1), draw_board(2))
    client = serve(gallery, inspector)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = f"--seed 1 --max-examples 6 --phases examples,coverage,fuzzing --checks {checks} --no-color"
    # The inspector is edited by the gallery's own functions, a demo takes only one word, and an export none.
    options += " --exclude-path-regex ^/v1/(inspector/(?!settings)|demos|export)"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.url}/openapi.json", *options.split()]
    patient = ["--suppress-health-check", "all", "--request-timeout", "120", "--generation-database", "none"]
    done = subprocess.run([*command, *patient], capture_output=True, text=True, cwd=tmp_path, env=os.environ | HOOKS)
    assert done.returncode == 0, done.stdout + done.stderr
    metrics = client.get("/metrics").text
    for operation in (
        "recognize",
        "recognize_many",
        "verify",
        "search",
        "explain",
        "calibrate",
        "sort",
        "find",
        "inspect",
    ):
        assert f'operation="{operation}",status="200"' in metrics
