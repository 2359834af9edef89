import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from support.scored import HEIGHT, LEFT, RIGHT, WIDTH, detected, rectangle, truth_of

from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.evaluation.report.page import write_report
from augpod_ros.evaluation.report.plots import coverage_plot
from augpod_ros.evaluation.tables import print_scores
from augpod_ros.frames import Frame

NAME = "<i>$\\x{$[/b]椅"
FILE = '"><i>.png'


@pytest.fixture(scope="module")
def scores():
    truth = truth_of(rectangle(LEFT, NAME), class_names=(NAME,))
    found = detected(LEFT, RIGHT, probs=np.eye(2), variance=4, class_names=(NAME, "\x1b[2J\ud800"))
    frame = Frame(FILE, lambda: np.full((HEIGHT, WIDTH, 3), 200, np.uint8), truth)
    pairs = (frame, found), (replace(frame, read_image=None), None)
    return evaluate(pairs, brightness=True, thresholds=True)


@pytest.fixture(scope="module")
def page(scores, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(scores, path)
    return path


def test_the_page_holds_everything_and_names_stay_text(page):
    html = page.read_text(encoding="utf-8")
    assert re.findall(r'(?:src|href)="(.{5})', html) == ["data:"] * 5
    assert "<i>" not in html
    assert "&lt;i&gt;$\\x{$[/b]椅" in html
    assert "1 of 2 frames got no answer" in html


def test_names_stay_text_in_the_terminal_and_in_plots(scores, capsys):
    print_scores(scores)
    shown = capsys.readouterr().out
    assert NAME in shown and "\\x1b[2J" in shown and "\x1b" not in shown
    coverage_plot({"$\\x{$": scores.corners}).draw_without_rendering()


def test_a_run_with_nothing_in_it_has_a_report(tmp_path):
    write_report(evaluate([(Frame("", truth=truth_of()), None)]), tmp_path / "report.html")
    assert "no object to score" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_browser_shows_the_score_and_every_picture(scores, page, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("no chromium on PATH")
    # The report allows no script, so a page around it does the looking.
    probe = tmp_path / "probe.html"
    probe.write_text(f"""<iframe src="{page.as_uri()}" width="400" onload="
        const page = this.contentDocument, root = page.documentElement;
        document.body.textContent = [
            page.getElementById('pdq').innerText,
            [...page.images].filter(image => image.naturalWidth).length + ' pictures',
            page.querySelectorAll('i').length + ' injected',
            root.scrollWidth - root.clientWidth + ' px too wide'].join(', ')"></iframe>""")
    flags = ["--headless", "--dump-dom", "--no-first-run", "--allow-file-access-from-files"]
    unwanted = "gpu", "quic", "sync", "background-networking", "component-update"
    flags += [f"--disable-{feature}" for feature in unwanted]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", probe.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert f"{100 * scores.pdq:.2f}, 5 pictures, 0 injected, 0 px too wide" in shown
