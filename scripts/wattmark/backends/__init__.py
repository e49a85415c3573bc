"""How a kernel is compiled, launched and timed. This runs in the worker."""
