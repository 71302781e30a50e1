"""Libraries and models whose inputs change size, with ONNX Runtime and with Loopwright in its place."""
