"""A language model of the Llama kind, with seeded random weights."""
