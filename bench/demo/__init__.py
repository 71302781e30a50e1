"""One network, tuned briefly and timed beside ONNX Runtime."""
