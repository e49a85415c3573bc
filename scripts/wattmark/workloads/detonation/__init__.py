"""A rotating detonation engine: the reactive Euler equations on its unrolled annulus."""
