"""`ingest` as a flow run on a real Prefect server."""

import json

import httpx
from lakes import query, read_with_polars
from models import pdf
from prefect.settings import PREFECT_API_URL, temporary_settings

from pagemill import storage
from pagemill.flows.server import loopback_server


def test_a_flow_run_from_and_to_s3_reports_to_prefect(cli, bucket, tmp_path, local_ray, monkeypatch):
    storage.write_bytes(f"{bucket}/in/it's [1] 100% #ü.pdf", pdf(tmp_path / "a.pdf", 3).read_bytes())
    storage.write_bytes(f"{bucket}/in/<b>empty|.pdf", b"")
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))

    with loopback_server() as url, temporary_settings({PREFECT_API_URL: url}):
        result = cli("ingest", f"{bucket}/in", "--to", f"{bucket}/lake", "--flow", "--json", "--workers", 1)
        refused = cli("ingest", f"{bucket}/nowhere", "--to", f"{bucket}/lake", "--flow")
        runs, artifacts = (httpx.post(f"{url}/{kind}/filter").json() for kind in ("flow_runs", "artifacts"))

    assert result.exit_code == 3, result.stderr
    assert json.loads(result.stdout)["pages"] == 3
    assert (refused.exit_code, refused.stderr.count("\n")) == (1, 1)
    assert {run["state_name"] for run in runs} == {"CompletedWithFailures", "Failed"}
    by_type = {artifact["type"]: artifact["data"] for artifact in artifacts}
    assert by_type["progress"] == 100
    assert "| pages | 3 |" in by_type["markdown"]
    assert "&#60;b&#62;empty&#124;.pdf is empty" in by_type["markdown"]
    assert "pagemill-test-secret" not in json.dumps([runs, artifacts])

    pages = read_with_polars(f"{bucket}/lake/pages").sort("page")
    assert pages.select("page", "region_texts").rows() == query(
        f"{bucket}/lake", "SELECT page, list(text ORDER BY region) FROM regions GROUP BY page ORDER BY page"
    )
