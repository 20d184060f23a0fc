"""The models. Pixels and text in; captions, scores, heat maps and edits out. Knows no policy, Kafka or PyTorch."""

import os
import sys

# Libraries read these once, as they load, so they are set in the package that every way in imports first.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_UPDATE_CHECK="1")
if "onnxruntime" in sys.modules:  # The program that imports us has loaded it already.
    sys.modules["onnxruntime"].disable_telemetry_events()
