"""The figures that only the detonation workload has."""
