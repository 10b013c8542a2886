import numpy as np

from station.calibration.pose import angle_between
from station.calibration.rigid import rigid
from station.capture.request import Request
from station.capture.run import capture
from station.simulators.objects import built_in
from station.views.posed import posed_frames


def test_a_calibrated_flipped_pass_has_metric_poses_of_the_upright_object(station, make_rig):
    held = capture(
        station.workspace, "cup", rig=(rig := make_rig(capture={"anchors": False})), request=Request(flipped=True)
    ).stored
    upright, laid, rest = built_in("cup"), rig.world.mesh, rig.resting("flipped")
    laid_from_upright = rigid(rest, laid.points[0] - rest @ (upright.points[0] - upright.centre) - laid.centre)
    frames = posed_frames(held)
    assert len(frames) == 48
    for frame in frames:
        truth = rig.world.camera_from_object(frame.exposure.reported_phi_x, frame.exposure.requested_phi_y)
        truth, found = truth @ laid_from_upright, np.array(frame.camera_from_object)
        assert frame.intrinsics and angle_between(found[:, :3], truth[:3, :3]) < 1
        assert np.allclose(found[:, :3] @ found[:, :3].T, np.eye(3), atol=1e-6)
        assert np.linalg.norm(found[:, 3] - truth[:3, 3]) < 2
