"""Other tools' output, read into records. docs/importing.md describes it."""
