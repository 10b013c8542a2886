"""From a workspace's station.yaml to its rig."""

from station.rig.config import load_config
from station.rig.rig import Rig
from station.workspace.store import Workspace


def assemble(workspace: Workspace) -> Rig:
    """The rig, with no device opened yet."""
    config = load_config(workspace)
    if config.simulator is None:
        return Rig(config)
    # The renderer is slow to load, and a real rig has no use for it.
    from station.rig.simulated import SimulatedRig

    return SimulatedRig(config, folder=workspace.root)
