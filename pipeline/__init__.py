"""Turn archives of PDFs and scans into page layouts that you can query with SQL.

import pagemill

pagemill.ingest("archive/", to="lake/")
pagemill.connect("lake/").sql("SELECT label, count(*) FROM regions GROUP BY label").show()
pagemill.analyse("archive/report.pdf")
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pagemill.analysis import analyse
    from pagemill.engine.run import ingest
    from pagemill.errors import PagemillError
    from pagemill.lake.views import connect

__all__ = ["PagemillError", "analyse", "connect", "ingest"]

_HOMES = {"analyse": "analysis", "connect": "lake.views", "ingest": "engine.run", "PagemillError": "errors"}

# Archives are confidential. These libraries report home unless told otherwise before they are imported.
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or Ray ships the current folder to its workers
}
for _name, _value in _QUIET.items():
    os.environ.setdefault(_name, _value)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
