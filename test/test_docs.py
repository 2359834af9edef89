import re
import runpy
from pathlib import Path

import pytest
from support.drive import day_picture

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_interfaces_page_is_current():
    page = (ROOT / "docs/interfaces.md").read_text()
    filled = runpy.run_path(ROOT / "docs/generate.py")["filled"]
    assert filled(page.replace("`samples`", "`stale`")) == page, "run python docs/generate.py"


def test_the_architectures_backend_runs():
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)
    exec(code, names := {})
    found = names["detector"](day_picture())
    assert len(found) == 1 and (found.covariances.diagonal(axis1=2, axis2=3) > 0).all()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
