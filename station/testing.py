"""A simulated rig, and photos whose truth is known, for your own tests."""

from station.rig.simulated import SimulatedRig, simulated_rig
from station.simulators.mesh_files import load_mesh
from station.simulators.objects import NAMES, built_in
from station.simulators.scenes import SceneStyle, make_scene, write_scenes

__all__ = [
    "NAMES",
    "SceneStyle",
    "SimulatedRig",
    "built_in",
    "load_mesh",
    "make_scene",
    "simulated_rig",
    "write_scenes",
]
