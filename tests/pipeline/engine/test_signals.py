"""A driver with its own local Ray, stopped from outside."""

import json
import os
import signal

import psutil
import pytest
from clusters import start_driver
from lakes import query
from models import LineModel, pdf
from servers import wait_until

import pagemill


def is_over(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stored_pages(lake):
    return query(lake, "SELECT count(*) FROM stored.pages")[0][0] if (lake / "runs/_delta_log").exists() else 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_keeps_its_pages_leaves_no_process_and_resumes(number, tmp_path, local_ray):
    source, lake = pdf(tmp_path / "long.pdf", 400), tmp_path / "lake"
    model = LineModel(log=str(tmp_path / "log"))
    driver = start_driver(source, lake, model={"page_s": 0.1, "log": model.log}, workers=1)
    try:
        wait_until(lambda: model.noted("page") and stored_pages(lake), what="a checkpoint")
        family = psutil.Process(driver.pid).children(recursive=True)
        (os.killpg if number == signal.SIGINT else os.kill)(driver.pid, number)  # a terminal signals the whole group
        output, errors = driver.communicate(timeout=60)
    finally:
        driver.kill()

    wait_until(lambda: all(map(is_over, family)), 40, "Ray's processes to end")
    kept = stored_pages(lake)
    if number == signal.SIGINT:
        assert (driver.returncode, json.loads(output)["status"], "Traceback" in errors) == (1, "interrupted", False)
        assert kept == len(model.noted("page"))
    assert pagemill.ingest(source, lake, model=model, workers=2).pages == 400 - kept
    assert query(lake, "SELECT count(*), count(DISTINCT page) FROM pages") == [(400, 400)]
