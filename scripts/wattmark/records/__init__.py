"""The stored format, and nothing else. docs/records.md describes it."""
