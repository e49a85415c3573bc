"""What the workloads on the kernel back ends share, and the small ones among them."""
