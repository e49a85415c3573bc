"""The config, its expansion into points, and how far each has come."""
