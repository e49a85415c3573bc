"""Holds every GPU hot over most of its memory, and finds a card whose results differ."""
