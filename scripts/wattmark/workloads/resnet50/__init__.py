"""ResNet-50 v1. spec, batch_search and original run on the host; the rest in the worker."""
