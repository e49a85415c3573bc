"""Accepting a delivery: each node against the contract, the fleet and the health checks."""
