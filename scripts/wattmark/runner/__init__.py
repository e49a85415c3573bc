"""Making runs: the lock, the launch, the window and its flags."""
