"""Where the middle of an object is seen from any side, fitted to its silhouettes."""

from collections.abc import Sequence

import numpy as np

from station.calibration.pose import Floats, rotation


def fit_middle(angles: Sequence[tuple[float, float]], seen_at: Floats) -> Floats:
    """Five values for `middle_at`, from each view's (phi_x, phi_y) and the (x, y) of its silhouette's centre.

    The model is a point that turns with the object, seen from afar by a camera that may aim beside the table's axis.
    """
    design = np.concatenate([_design(*view) for view in angles])
    # One ring cannot tell height from aim; the cut-off keeps noise from deciding between them.
    return np.asarray(np.linalg.lstsq(design, seen_at.ravel(), rcond=0.02)[0], np.float64)


def middle_at(fit: Floats, phi_x: float, phi_y: float) -> Floats:
    return _design(phi_x, phi_y) @ fit


def _design(phi_x: float, phi_y: float) -> Floats:
    return np.hstack([rotation(phi_x, phi_y)[:2], np.eye(2)])
