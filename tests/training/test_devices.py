"""The number of devices is fixed when JAX starts, so these tests run in processes of their own."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import jax
import pytest

import qtn
from qtn.data.synthetic import reviews

SCRIPT = Path(__file__).with_name("on_devices.py")


def reports(folder, *argument_lists):
    env = {name: x for name, x in os.environ.items() if not name.lower().endswith("_proxy")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": folder, "env": env}
    processes = [subprocess.Popen([sys.executable, SCRIPT, *each], **pipes) for each in argument_lists]
    try:
        outputs = [process.communicate(timeout=400) for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert not any(process.returncode for process in processes), outputs
    return [json.loads(stdout.splitlines()[-1]) for stdout, _ in outputs]


def test_three_devices_equal_one(tmp_path):
    (report,) = reports(tmp_path, ["1"])
    assert report["devices"] == 3 and max(report["gaps"].values()) < 1e-7, report


def test_two_processes_equal_one(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
    for report in reports(tmp_path, ["2", address, "0"], ["2", address, "1"]):
        assert report["devices"] == 2 and max(report["gaps"].values()) < 1e-7, report
    assert qtn.load(tmp_path / "sweep").name == "uTTN"


def test_devices_must_be_a_list():
    data = reviews(8)
    with pytest.raises(ValueError, match=r"jax\.devices"):
        qtn.TTN(data, key=jax.random.key(0)).batches(data, devices=2)
