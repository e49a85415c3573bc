"""Typst, on a folder that holds the templates, the fonts, the pictures, and the words as JSON."""

import json
import shutil
from pathlib import Path
from typing import Any

import typst

from wattmark.plots.svg import FONT_FILES, printable

POSTER = Path(__file__).with_name("poster.typ")


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_printable, value))
    return " ".join(printable(value).splitlines()) if isinstance(value, str) else value


class Typesetter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for path in (*Path(__file__).parent.glob("*.typ"), *FONT_FILES):
            shutil.copyfile(path, folder / path.name)
        self._fonts = typst.Fonts(font_paths=[str(folder)])

    def _compiler(self, template: str, data: dict[str, Any]) -> typst.Compiler:
        """Users' text reaches Typst as data alone, never as source."""
        (self.folder / "data.json").write_text(
            json.dumps(_printable(data), indent=1, ensure_ascii=False), "utf-8"
        )
        return typst.Compiler(str(self.folder / template), font_paths=self._fonts)

    def measure(self, data: dict[str, Any]) -> Any:
        return json.loads(self._compiler("measure.typ", data).query("<measured>", field="value", one=True))

    def pdf(self, data: dict[str, Any], template: Path = POSTER) -> bytes:
        shutil.copyfile(template, self.folder / template.name)
        content = self._compiler(template.name, data).compile(format="pdf")
        assert isinstance(content, bytes)
        return content
