"""A page in, a layout out. Nothing here knows of Ray, Prefect or storage."""

import os

# Archives are confidential. These libraries report home unless told otherwise before they are imported.
for _switch in (
    "ORT_DISABLE_TELEMETRY",
    "HF_HUB_DISABLE_TELEMETRY",
    "HF_HUB_DISABLE_UPDATE_CHECK",
    "OPENVINO_TELEMETRY_OPTOUT",
):
    os.environ.setdefault(_switch, "1")
