"""The stand-alone tuner's search spaces and techniques."""
