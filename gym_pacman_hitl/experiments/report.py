"""One self-contained HTML page from headings, text, tables and pictures."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from gym_pacman_hitl.experiments.tables import Table
from gym_pacman_hitl.files import write_text
from gym_pacman_hitl.results import Result


@dataclass(frozen=True)
class Picture:
    caption: str
    data: bytes
    kind: str  # "png" or "svg+xml"

    @property
    def address(self) -> str:
        return f"data:image/{self.kind};base64,{base64.b64encode(self.data).decode()}"


Block = str | Table | Picture | list[Picture]  # a list is a gallery


def write_json(folder: Path, result: Result) -> None:
    write_text(folder / "results.json", json.dumps(result.to_dict(), indent=1) + "\n")


def write_report(path: Path, title: str, sections: Mapping[str, Sequence[Block]]) -> Path:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    shown = {heading: blocks for heading, blocks in sections.items() if blocks}
    write_text(path, templates.get_template("page.html").render(title=title, sections=shown))
    return path
