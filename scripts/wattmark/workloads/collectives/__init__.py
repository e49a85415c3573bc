"""Collectives between ranks, through PyTorch: NCCL, RCCL or gloo."""
