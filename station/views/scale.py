"""An object's true size, which turns an apparent size into a distance."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from station.calibration.sight import magnification
from station.views.view import View


def px_per_mm(views: Sequence[View]) -> float | None:
    """At the origin, where `t_z` is 100. None unless some views have a metric pose."""
    scales = [
        magnification(np.array(view.frame.camera_from_object), view.frame.intrinsics) * 100 / view.pose.t_z
        for view in views
        if view.frame.intrinsics and view.frame.camera_from_object
    ]
    return median(scales) if scales else None
