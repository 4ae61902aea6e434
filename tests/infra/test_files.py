"""The deployment files, by their own validators. No container engine is needed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pagemill.flows.timetable import read_timetable

INFRA = Path(__file__).parents[2] / "infra"
VARIABLES = {name: f"{name}-of-a-test" for name in ("RAY_TOKEN", "S3_KEY", "S3_SECRET", "PREFECT_PASSWORD")}


def tool(name):
    folders = [os.environ["PATH"], f"{sys.prefix}/bin", f"{sys.prefix}/s3/bin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"{name} is not installed")


def compose(**variables):
    options = ["--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"]
    command = [tool("docker-compose"), "--file", INFRA / "compose.yaml", *options]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def manifests():
    return {each["kind"]: each for each in yaml.safe_load_all((INFRA / "kuberay.yaml").read_text())}


def test_the_dockerfile_passes_hadolint():
    result = subprocess.run([tool("hadolint"), INFRA / "Dockerfile"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


def test_compose_publishes_on_loopback_alone():
    result = compose(ARCHIVE="/srv/archive", **VARIABLES)
    assert (result.returncode, result.stderr) == (0, "")
    services = json.loads(result.stdout)["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", ())} == {"127.0.0.1"}


@pytest.mark.parametrize("missing", VARIABLES)
def test_compose_has_no_default_for_a_secret(missing):
    result = compose(ARCHIVE="/srv/archive", **VARIABLES | {missing: ""})
    assert result.returncode and f"put a random {missing}" in result.stderr


def test_the_kubernetes_objects_and_every_pod_template_fit_their_schemas():
    validate = pytest.importorskip("kubernetes_validate").validate
    objects = manifests()
    cluster = objects.pop("RayCluster")["spec"]
    pods = [group["template"] for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])]
    templates = [
        {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "a"}, "template": pod} for pod in pods
    ]
    for each in (*objects.values(), *templates):
        validate(each, "1.34", strict=True)
    fenced = objects["NetworkPolicy"]["spec"]["podSelector"]["matchLabels"]
    assert [pod["metadata"]["labels"] for pod in pods] == [fenced] * 3


def test_the_schedules_are_valid(tmp_path):
    (tmp_path / "schedule.toml").write_text(manifests()["ConfigMap"]["data"]["schedule.toml"])
    for folder in (INFRA, tmp_path):
        assert read_timetable(folder / "schedule.toml").collections["archive"].settings.ray
