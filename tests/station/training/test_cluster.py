import shutil
import socket

import numpy as np
import pytest

from station import StationError
from station.training import cluster

distributed = pytest.importorskip("distributed")


def test_a_cluster_builds_what_one_machine_does(small, report, monkeypatch):
    def results():
        with np.load(folder / "cup.npz") as arrays:
            return {key: arrays[key].tobytes() for key in arrays}, report(small)["cup"]["check"] | {"time": None}

    folder = small.workspace.root / "models" / "paper"
    local = results()
    shutil.rmtree(folder)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, processes=False, **options) as dask:
        with monkeypatch.context() as patch, pytest.raises(StationError, match="does not see this workspace"):
            patch.setattr(cluster, "store_file", lambda *_: None)
            small.train(method="paper", scheduler=dask.scheduler_address)
        assert small.train(method="paper", scheduler=dask.scheduler_address).built == ["cup", "duck"]
        assert results() == local
        with distributed.Client(dask) as client:
            client.retire_workers(list(client.nthreads()), close_workers=True)
        (folder / "cup.npz").unlink()
        monkeypatch.setattr(cluster, "PATIENCE_S", 0.01)
        with pytest.raises(StationError, match="has had no worker"):
            small.train(method="paper", scheduler=dask.scheduler_address)


def test_an_address_without_a_scheduler_is_named(small, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.2)
    (small.workspace.root / "models" / "paper" / "cup.npz").unlink()
    with socket.socket() as deaf, pytest.raises(StationError, match="no Dask scheduler answers"):
        deaf.bind(("127.0.0.1", 0))
        small.train(method="paper", scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert "no Dask scheduler" in (small.workspace.root / "models" / "paper" / "report.html").read_text("utf-8")


def test_without_dask_the_install_command_is_given(small, monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    with pytest.raises(StationError, match=r"\.\[cluster\]"):
        small.train(method="paper", scheduler="unused")
