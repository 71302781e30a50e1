"""Ansor's operators beside ONNX Runtime, PyTorch and TVM MetaSchedule."""
