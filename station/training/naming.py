"""Keeping the learned method's namer in step with the models beside it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from station.errors import StationError
from station.learned.model import FORMAT, Namer
from station.learned.network import Network
from station.progress import Progress
from station.training.builder import Digests, seeded
from station.workspace.arrays import opened
from station.workspace.disks import delete
from station.workspace.files import store_file
from station.workspace.models import Shelf
from station.workspace.versions import Versions

_MOST_TOKENS = 1_500_000
"""Held at once: 1.2 GB."""
_CARRIED = "carried over"
"""In place of a digest, for an object whose tokens are gone."""


def update(shelf: Shelf, folder: Path, digests: Digests, progress: Progress) -> list[str]:
    """An object without tokens keeps what the last namer knew of it. Returns a line for each that has neither."""
    last = _stored(shelf.folder)
    known = last.digests if last else {}
    tokens = {name: Versions(shelf, name)[digest].tokens for name, digest in digests.items()}
    while True:
        taught = {name: digests[name] for name in sorted(digests) if tokens[name].exists()}
        carried = [name for name in sorted(digests) if name not in taught and name in known]
        wanted = taught | dict.fromkeys(carried, _CARRIED)
        lost = [
            f"{name}: cannot be found, as what training kept of it is lost; bring back its frames, or unpack it again"
            for name in sorted(digests.keys() - wanted.keys())
        ]
        if not wanted:
            delete(Namer.path(folder))
            return lost
        for place in dict.fromkeys([folder, shelf.folder, shelf.stage]):
            if (namer := _stored(place)) and _serves(namer, taught, carried):
                if place != folder:
                    store_file(Namer.path(folder), namer.to_bytes())
                return lost
        progress("Learning the names", 0, 1)
        networks = [_part_of(last, carried)] if last and carried else []
        if taught:
            if not (network := _fitted([tokens[name] for name in taught])):
                continue
            networks.insert(0, network)
        store_file(Namer.path(folder), Namer(wanted, _joined(networks)).to_bytes())
        progress("Learning the names", 1, 1)
        return lost


def rename(folder: Path, old: str, new: str | None) -> None:
    """With no new name, the object is forgotten."""
    if not (namer := _stored(folder)) or old not in namer.digests:
        return
    if new in namer.digests:
        # Of an object whose files were deleted by hand. Two outputs under one name would shift all the others.
        kept = {name: digest for name, digest in namer.digests.items() if name != new}
        namer = Namer(kept, _part_of(namer, list(kept)))
    if new is not None:
        namer = Namer({new if name == old else name: digest for name, digest in namer.digests.items()}, namer.network)
    elif others := {name: digest for name, digest in namer.digests.items() if name != old}:
        namer = Namer(others, _part_of(namer, list(others)))
    else:
        delete(Namer.path(folder))
        return
    store_file(Namer.path(folder), namer.to_bytes())


def _stored(folder: Path) -> Namer | None:
    with suppress(StationError):
        return Namer.load(folder)
    return None


def _serves(namer: Namer, taught: Digests, carried: Sequence[str]) -> bool:
    return namer.digests.keys() == {*taught, *carried} and taught.items() <= namer.digests.items()


def _fitted(files: Sequence[Path]) -> Network | None:
    """None if a file turned out to be damaged. It is deleted, so that the next run makes it again."""
    from station.learned.heads import fit_namer

    most, features, covers, end = max(1, _MOST_TOKENS // len(files)), None, [], 0
    for file in files:
        try:
            with opened(file, FORMAT) as (_, arrays):
                own, cover = arrays["features"][:most], arrays["cover"][:most].copy()
        except StationError:
            delete(file)
            return None
        if features is None:
            # Filled in place, as joining the parts would take twice the memory. Rows that stay empty take none.
            features = np.empty((most * len(files), own.shape[1]), own.dtype)
        features[end : end + len(own)], end = own, end + len(own)
        covers.append(cover)
    return None if features is None else fit_namer(features[:end], covers, seeded(""))


def _part_of(namer: Namer, names: Sequence[str]) -> Network:
    """The same odds against clutter, for these objects only."""
    columns = {name: column for column, name in enumerate(namer.digests)}
    kept, net = [*(columns[name] for name in names), -1], namer.network
    second, bias = net.second[:, kept] - net.second[:, -1:], net.second_bias[kept] - net.second_bias[-1]
    used = second.any(axis=1)
    return Network(np.ascontiguousarray(net.first[:, used]), net.first_bias[used], second[used], bias)


def _joined(networks: Sequence[Network]) -> Network:
    """Side by side, each with its objects' odds against clutter, whose logit becomes 0."""
    from scipy.linalg import block_diag

    if len(networks) == 1:
        return networks[0]
    second = block_diag(*(net.second[:, :-1] - net.second[:, -1:] for net in networks))
    bias = np.concatenate([net.second_bias[:-1] - net.second_bias[-1] for net in networks])
    return Network(
        np.hstack([net.first for net in networks]),
        np.concatenate([net.first_bias for net in networks]),
        np.pad(second, ((0, 0), (0, 1))),
        np.pad(bias, (0, 1)),
    )
