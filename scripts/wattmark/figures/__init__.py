"""From tables to figures. Each module draws one, and returns it with the rows that it was drawn from."""
