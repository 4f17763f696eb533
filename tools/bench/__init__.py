"""The benchmark and the accuracy comparison, and the models that they and the tests use."""

import os

# These libraries report their use over the network unless told not to.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
