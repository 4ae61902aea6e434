"""Real servers on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

S3_KEYS = {"AWS_ACCESS_KEY_ID": "pagemill-test-id", "AWS_SECRET_ACCESS_KEY": "pagemill-test-secret"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def s3_environment(port):
    endpoint = f"http://127.0.0.1:{port}"
    return S3_KEYS | {"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}


def wait_until(condition, timeout_s=120, what="a condition"):
    """The first true value of `condition()`."""
    give_up_at = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > give_up_at:
            raise TimeoutError(f"waited {timeout_s} s for {what}")
        time.sleep(0.1)
    return value


@contextmanager
def serving(command, health_url, environment=None):
    """Run a server until the block ends."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=os.environ | (environment or {}), **quiet)

    def healthy():
        assert process.poll() is None, f"{command[0]} exited with {process.returncode}"
        try:
            return urllib.request.urlopen(health_url, timeout=5).status == 200
        except OSError:
            return False

    try:
        wait_until(healthy, 240, command[0])
        yield process
    finally:
        process.kill()
        process.wait()


def s3_server(folder, port):
    """MinIO where it is installed, else moto's server."""
    minio = shutil.which("minio") or shutil.which("minio", path=os.path.join(sys.prefix, "s3", "bin"))
    if minio is None:
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        return serving(command, f"http://127.0.0.1:{port}/moto-api/")
    user, password = S3_KEYS.values()
    return serving(
        [minio, "server", f"{folder}/data", "--address", f"127.0.0.1:{port}", "--certs-dir", f"{folder}/certs"],
        f"http://127.0.0.1:{port}/minio/health/cluster",
        {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"},
    )
