"""Whole networks beside ONNX Runtime, OpenVINO and torch.compile."""
