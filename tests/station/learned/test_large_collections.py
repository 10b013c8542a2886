import shutil

import numpy as np
import pytest

from station.learned.judging import Judge
from station.learned.model import Namer


@pytest.fixture(scope="module")
def duck(scene):
    return scene(["duck"], 1, phi_x=(20, 40)).photo


def test_twins_that_split_the_votes_share_the_confidence(learned_copy, duck):
    folder = learned_copy.workspace.root / "models" / "learned"
    namer, twins = Namer.load(folder), ["drake", "goose", "swan"]
    for name in twins:
        shutil.copy(folder / "duck.npz", folder / f"{name}.npz")
    columns, net = [0, 0, 0, 0, 1, 2], namer.network
    bias = net.second_bias[columns] - np.log([4, 4, 4, 4, 1, 1], dtype=np.float32)
    net = net._replace(second=net.second[:, columns], second_bias=bias)
    Namer.path(folder).write_bytes(Namer(dict.fromkeys(twins, "") | namer.digests, net).to_bytes())
    [found] = learned_copy.recognizer().recognize(duck)
    assert found.name != "truck" and found.confidence < 0.6


def test_the_best_proposal_is_checked_though_it_promises_little(learned, duck, monkeypatch):
    judge = Judge.load()
    doubting = judge._replace(promise=lambda measures: -6 + np.tanh(judge.promise(measures) / 10))
    monkeypatch.setattr(Judge, "load", lambda: doubting)
    assert [found.name for found in learned.recognizer().recognize(duck)] == ["duck"]
