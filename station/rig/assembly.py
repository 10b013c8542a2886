"""From a workspace's station.yaml to its rig."""

from station.drivers.devices import Prompt
from station.rig.catalogue import Host, ask_on_terminal
from station.rig.config import load_config
from station.rig.rig import Rig
from station.workspace.store import Workspace


def assemble(workspace: Workspace, *, prompt: Prompt = ask_on_terminal) -> Rig:
    """The rig, with no device opened yet. `prompt` reaches the operator of a real rig's manual parts."""
    config = load_config(workspace)
    if config.simulator is None:
        return Rig(config, Host(prompt=prompt))
    # The renderer is slow to load, and a real rig has no use for it.
    from station.rig.simulated import SimulatedRig

    return SimulatedRig(config, folder=workspace.root)
