"""What the TensorFlow and JAX workloads share. spec runs on the host; the rest in the worker."""
