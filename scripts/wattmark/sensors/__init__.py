"""Finding the hardware, and reading its power. Vendors' errors stop here."""
