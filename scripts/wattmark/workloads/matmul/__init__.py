"""Square matrix products through a framework. spec runs on the host; the rest in the worker."""
