"""Archives of results, to send to another lab and to read there."""
