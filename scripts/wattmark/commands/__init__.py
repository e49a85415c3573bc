"""Subcommands. Each module has `add_to`, whose parsers name a `handler` that returns the exit status."""
