"""The small network of TensorFlow's old tutorial. spec runs on the host; the rest in the worker."""
