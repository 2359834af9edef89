"""Fills the generated parts of interfaces.md from the messages and the settings."""

import re
from pathlib import Path

from augpod_ros.common.declared import AUTO, Declared
from augpod_ros.node_settings import NodeSettings
from augpod_ros.settings import Settings

PAGE = Path(__file__).with_name("interfaces.md")


def messages() -> str:
    paths = sorted((PAGE.parents[1] / "msg").glob("*.msg"), reverse=True)
    return "\n".join(f"`augpod_ros/{path.stem}`\n```\n{path.read_text()}```\n" for path in paths)


def table(defaults: Declared) -> str:
    rows = ["| name | default | live | takes | meaning |", "|---|---|---|---|---|"]
    for name, rule in defaults.rules().items():
        value = getattr(defaults, name)
        shown = AUTO if value is None else "" if value in ("", ()) else str(value).lower()
        cells = f"`{name}`", shown, "yes" * rule.live, rule.expected, rule.description
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows) + "\n"


def filled(page: str) -> str:
    parts = {"messages": messages(), "detector": table(Settings()), "node": table(NodeSettings())}
    marked = re.compile(r"(<!-- generated: (\w+) -->\n).*?(?=<!-- end -->)", re.DOTALL)
    return marked.sub(lambda match: match[1] + parts[match[2]], page)


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text()))
