"""Language models with 4-bit weights, beside onnxruntime-genai and llama.cpp."""

import sys

from bench import BUILD

# The peers are installed apart, since llama.cpp is built for this processor.
PACKAGES = BUILD / "decoders"
sys.path.append(str(PACKAGES))
