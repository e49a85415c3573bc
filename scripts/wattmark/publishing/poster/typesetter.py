"""Typst, on a scratch folder that holds the templates, the fonts, the pictures and the words as JSON."""

import json
import shutil
from pathlib import Path
from typing import Any

import matplotlib as mpl
import typst

from wattmark.publishing.poster.words import printable

TEMPLATES = Path(__file__).parent
# Not their whole folder: its last-resort font would be taken before the system's, for other scripts.
FONTS = [Path(mpl.get_data_path(), "fonts/ttf", f"DejaVuSans{style}.ttf") for style in ("", "-Bold")]


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_printable, value))
    return printable(value) if isinstance(value, str) else value


class Typesetter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for path in (*TEMPLATES.glob("*.typ"), *FONTS):
            shutil.copyfile(path, folder / path.name)
        self._fonts = typst.Fonts(font_paths=[str(folder)])

    def _compiler(self, template: str, data: dict[str, Any]) -> typst.Compiler:
        """Users' text reaches Typst as data alone, never as source."""
        inputs = {"data": json.dumps(_printable(data))}
        return typst.Compiler(str(self.folder / template), font_paths=self._fonts, sys_inputs=inputs)

    def measure(self, template: str, data: dict[str, Any]) -> Any:
        return json.loads(self._compiler(template, data).query("<measured>", field="value", one=True))

    def pdf(self, template: str, data: dict[str, Any]) -> bytes:
        content = self._compiler(template, data).compile(format="pdf")
        assert isinstance(content, bytes)
        return content
