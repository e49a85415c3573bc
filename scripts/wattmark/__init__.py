"""Wattmark. Workers import this package inside vendor images, so it imports nothing here."""

__version__ = "0.2.0"

# Whether the config's models read their keys' descriptions from the source, which only the schema needs.
# That is a quarter of a command's start, so the commands turn it off before they import the models.
describes_options = True
