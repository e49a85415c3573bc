"""The config's `poster` section."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from wattmark import paths
from wattmark.errors import UserError
from wattmark.options import Section, Text

LARGEST_LOGO_BYTES = 20_000_000
LOGO_FORMATS = "PNG, JPEG, GIF, WebP, SVG or PDF"
# The title band shrinks its type to fit, and past these it could not be read.
LONGEST_TITLE = 300
LONGEST_LINE = 800
LONGEST_CONTACT = 120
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


# One string stays whole: a comma may part two authors, or a surname from its initials.
Texts = Annotated[
    list[Text], BeforeValidator(lambda v: v if isinstance(v, list) else [v]), _at_most(LONGEST_LINE)
]


class Poster(Section):
    title: Annotated[Text, _at_most(LONGEST_TITLE)] | None = None
    """When absent: one that names the systems."""
    authors: Texts = []
    affiliation: Texts = []
    contact: Annotated[Text, _at_most(LONGEST_CONTACT)] | None = None
    """An address, a web page or a conference's name, for the foot of the sheet."""
    logo: Text | None = None
    """A PNG, JPEG, GIF, WebP, SVG or PDF file."""
    colour: Annotated[str, AfterValidator(_colour)] = "#0F2B46"
    """Of the title band and the headings."""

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
