"""The config's `poster` section."""

from wattmark.options import Section, Text


class Poster(Section):
    title: Text | None = None
    authors: list[Text] = []
    logo: Text | None = None

    def check_files(self) -> None:
        """Before anything is measured."""
