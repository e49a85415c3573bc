"""The config's `poster` section."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from wattmark import paths
from wattmark.errors import UserError
from wattmark.options import OneOrMore, Section, Text

LARGEST_LOGO_BYTES = 20_000_000
LOGO_FORMATS = "PNG, JPEG, GIF, WebP, SVG or PDF"
# The title band shrinks its type to fit, and past these it could not be read.
LONGEST_TITLE = 300
LONGEST_LINE = 800
LONGEST_CONTACT = 120
LONGEST_QUESTION = 500
LONGEST_CONCLUSIONS = 1200
MOST_PANELS = 20  # no sheet has room for more
_A_SERIES_MM = (1189, 841, 594, 420, 297, 210)  # An has the sides at n and n + 1
_MM = {"mm": 1, "cm": 10, "in": 25.4}
_SIDE = r"(\d{1,5}(?:[.,]\d+)?)"
_SIZE = re.compile(rf"{_SIDE} *(?:mm|cm|in)? *[x\N{{MULTIPLICATION SIGN}}] *{_SIDE} *(mm|cm|in)(?:ch|ches)?")
# Typst tells a picture's format by its content when it is given bytes.
_LOGO_TRIAL = b'#image(read("/logo", encoding: none), width: 1cm)'


def _at_most(characters: int) -> AfterValidator:
    def check(text: Any) -> Any:
        if (length := len(text if isinstance(text, str) else ", ".join(text))) > characters:
            raise ValueError(f"it has {length:,} characters, and the poster holds {characters}. Shorten it")
        return text

    return AfterValidator(check)


def _colour(text: str) -> str:
    if not re.fullmatch(r"#?([0-9a-fA-F]{3}){1,2}", text):
        raise ValueError(f"{text!r} is no colour. Give one such as '#0F2B46', in quotes")
    return f"#{text.removeprefix('#')}"


def sides_mm(size: str) -> tuple[float, float]:
    """The width and the height of `A1`, `A0 landscape` or `36 x 48 in`."""
    text = " ".join(size.lower().split())
    if named := re.fullmatch(r"a([0-4])(?:[ ,]+(portrait|landscape))?", text):
        long, short = _A_SERIES_MM[int(named[1]) :][:2]
        return (long, short) if named[2] == "landscape" else (short, long)
    given = _SIZE.fullmatch(text)
    if not given or set(re.findall("mm|cm|in", text)) != {given[3]}:
        raise ValueError(
            f"{size!r} is no size. Give one from A0 to A4, with `landscape` if you want it, "
            "or a width and a height such as 90 x 120 cm or 36 x 48 in"
        )
    width, height = (float(side.replace(",", ".")) * _MM[given[3]] for side in given.groups()[:2])
    if not 200 <= min(width, height) <= max(width, height) <= min(3000, 2 * min(width, height)):
        raise ValueError(
            f"{size!r} cannot hold a poster. Give sides of 20 to 300 cm, and neither over twice the other"
        )
    return width, height


def _size(size: str) -> str:
    sides_mm(size)
    return size


def _panels(names: list[str]) -> list[str]:
    """A figure's name may be copied with its folder and its extension."""
    if not 0 < len(names) <= MOST_PANELS:
        raise ValueError(f"it names {len(names)} figures. Give 1 to {MOST_PANELS}, or remove the key")
    return list(dict.fromkeys(re.sub(r"^.*/|\.(svg|png|pdf|csv)$", "", name.strip()) for name in names))


# One string stays whole: a comma may part two authors, or a surname from its initials.
Texts = Annotated[
    list[Text], BeforeValidator(lambda v: v if isinstance(v, list) else [v]), _at_most(LONGEST_LINE)
]


class PosterText(Section):
    question: Annotated[Text, _at_most(LONGEST_QUESTION)] | None = None
    """What the study set out to learn, in up to 500 characters. It stands under the title."""
    conclusions: Annotated[OneOrMore[Text], _at_most(LONGEST_CONCLUSIONS)] = []
    """What you make of the results, in up to 1,200 characters. It stands under the figures."""


class Poster(Section):
    title: Annotated[Text, _at_most(LONGEST_TITLE)] | None = None
    """The title of the poster and the report, in up to 300 characters. When absent: one that names the
    systems."""
    authors: Texts = []
    """The authors, in up to 800 characters."""
    affiliation: Texts = []
    """The authors' institutions, in up to 800 characters."""
    contact: Annotated[Text, _at_most(LONGEST_CONTACT)] | None = None
    """A line for the foot of the sheet, of up to 120 characters."""
    logo: Text | None = None
    """A PNG, JPEG, GIF, WebP, SVG or PDF file of up to 20 MB."""
    colour: Annotated[str, AfterValidator(_colour)] = "#0F2B46"
    """The colour of the title band and the headings. Put it in quotes."""
    size: Annotated[Text, AfterValidator(_size)] = "A0"
    """`A0` to `A4`, with `landscape` if you want it, or a width and a height in `mm`, `cm` or `in`. A side is
    20 to 300 cm long, and at most twice the other."""
    panels: Annotated[OneOrMore[Text], AfterValidator(_panels)] | None = None
    """Up to 20 figures in order, by their names in `results/figures/`. When absent: the overview and a few
    more."""
    text: PosterText = PosterText()
    """Your own question and conclusions."""

    def check_files(self) -> None:
        """Before anything is measured, by the engine that is to typeset it."""
        if self.logo is None:
            return
        import typst  # a study with no logo need not load it

        path = paths.from_user(self.logo)
        try:
            if not path.is_file():
                raise UserError(f"poster.logo: there is no file {path.absolute()}. Mend the path.")
            if path.stat().st_size > LARGEST_LOGO_BYTES:
                raise UserError(
                    f"poster.logo: {path} is larger than {LARGEST_LOGO_BYTES:,} bytes. Shrink it."
                )
            with tempfile.TemporaryDirectory() as folder:
                shutil.copyfile(path, Path(folder, "logo"))
                typst.Compiler(_LOGO_TRIAL, root=folder, ignore_system_fonts=True).compile()
        except OSError as error:
            raise UserError(f"poster.logo: cannot read {path}: {error.strerror}.") from None
        except typst.TypstError as error:
            raise UserError(
                f"poster.logo: {path} is no picture that can be typeset ({error.message}). "
                f"Save it as {LOGO_FORMATS}."
            ) from None
