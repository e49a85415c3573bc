"""The config's `references` key."""

References = list[str]
