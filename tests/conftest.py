"""Loaded before the tests import anything."""

import os

# ONNX Runtime would otherwise send usage reports.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
