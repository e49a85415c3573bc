"""From tables and figures to the poster and the report."""
