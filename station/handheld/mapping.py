"""Cameras from matched features, by COLMAP's incremental structure from motion."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count

import numpy as np
import pycolmap

from station.calibration.camera import Intrinsics
from station.handheld.features import Features, Matches, Pair
from station.handheld.shots import Shot
from station.importing.colmap import colmap_terms
from station.progress import Progress
from station.views.cameras import Camera

_LEAST_MATCHES = 12


class Mapper:
    """COLMAP gets features and no pictures. Its pixels are the features' own, so that its thresholds fit any size."""

    def __init__(self, shots: Sequence[Shot], features: Sequence[Features]) -> None:
        self._shots = shots
        keys = [(shot.source, shot.size, shot.focal_px) for shot in shots]
        self._lens_of = [keys.index(key) for key in keys]
        steps = {first: each.step for first, each in zip(self._lens_of, features, strict=True) if len(each.points)}
        self._steps = [steps.get(first, 1) for first in self._lens_of]
        # COLMAP has the first pixel's centre at 0.5.
        self._points = [(each.points + 0.5) / step for each, step in zip(features, self._steps, strict=True)]
        self._lenses = {first: self._lens(first) for first in self._lens_of}

    def verified(self, pair: Pair, matches: Matches) -> pycolmap.TwoViewGeometry | None:
        """The matches that one movement of the camera explains, if they are enough."""
        if len(matches) < _LEAST_MATCHES:
            return None
        options = pycolmap.TwoViewGeometryOptions(min_num_inliers=_LEAST_MATCHES, detect_watermark=False)
        options.ransac.max_error, options.ransac.max_num_trials, options.ransac.random_seed = 2.0, 1000, 0
        first, second = ((self._lenses[self._lens_of[index]], self._points[index]) for index in pair)
        found = pycolmap.estimate_two_view_geometry(*first, *second, matches, options)
        return found if len(found.inlier_matches) >= _LEAST_MATCHES else None

    def cameras(
        self, pairs: Mapping[Pair, pycolmap.TwoViewGeometry], seed: int, progress: Progress
    ) -> dict[int, Camera]:
        """By their shots' indices: those of the largest model that is found."""
        total, posed, models = len(self._shots), count(3), pycolmap.ReconstructionManager()
        progress("Finding poses", 0, total)
        # In memory, so that COLMAP meets no path: on Windows it cannot spell every one.
        with pycolmap.Database.open(":memory:") as database:
            self._write(database, pairs)
            pipeline = pycolmap.IncrementalPipeline(_options(seed), database, models)
            pipeline.add_callback(
                pycolmap.IncrementalPipelineCallback.NEXT_IMAGE_REG_CALLBACK,
                lambda: progress("Finding poses", min(next(posed), total), total),
            )
            pipeline.run()
        if not models.size():
            return {}
        found = max(map(models.get, range(models.size())), key=lambda model: model.num_reg_images())
        return {number - 1: self._camera(found, found.image(number)) for number in sorted(found.reg_image_ids())}

    def _lens(self, index: int) -> pycolmap.Camera:
        shot, step = self._shots[index], self._steps[index]
        width, height = np.divide(shot.size, step).tolist()
        focal = shot.lens.fx / step
        return pycolmap.Camera(
            camera_id=index + 1,
            model="SIMPLE_RADIAL",
            width=round(width),
            height=round(height),
            params=[focal, width / 2, height / 2, 0],
            has_prior_focal_length=shot.focal_px is not None,
        )

    def _write(self, database: pycolmap.Database, pairs: Mapping[Pair, pycolmap.TwoViewGeometry]) -> None:
        for lens in self._lenses.values():
            database.write_camera(lens, use_camera_id=True)
        for index, points in enumerate(self._points):
            image = pycolmap.Image(name=str(index), camera_id=self._lens_of[index] + 1, image_id=index + 1)
            database.write_image(image, use_image_id=True)
            database.write_keypoints(index + 1, points.astype(np.float32))
        for (first, second), geometry in pairs.items():
            database.write_two_view_geometry(first + 1, second + 1, geometry)

    def _camera(self, model: pycolmap.Reconstruction, image: pycolmap.Image) -> Camera:
        index = image.image_id - 1
        values = model.camera(image.camera_id).params * (*[self._steps[index]] * 3, 1)
        terms = colmap_terms(self._shots[index].source, "SIMPLE_RADIAL", values.tolist())
        return Camera(Intrinsics.from_terms(self._shots[index].size, terms), image.cam_from_world().matrix())


def _options(seed: int) -> pycolmap.IncrementalPipelineOptions:
    # One thread, so that the same clip gives the same poses again.
    options = pycolmap.IncrementalPipelineOptions(num_threads=1, random_seed=seed, extract_colors=False)
    options.min_num_matches, options.max_num_models, options.init_num_trials = _LEAST_MATCHES, 3, 10
    # It poses a frame from two-view geometry alone: doubtfully, and at seconds a try.
    options.structure_less_registration_fallback = False
    # Fewer adjustments than COLMAP's defaults, which are made for thousands of unordered photos.
    options.ba_global_frames_ratio = options.ba_global_points_ratio = 1.4
    options.ba_global_max_refinements, options.ba_local_max_refinements = 2, 1
    options.ba_global_max_num_iterations, options.ba_local_max_num_iterations = 30, 10
    options.ba_global_function_tolerance = options.ba_local_function_tolerance = 1e-5
    options.mapper.init_min_num_inliers, options.mapper.abs_pose_min_num_inliers = 50, 15
    options.mapper.init_min_tri_angle, options.mapper.abs_pose_max_error = 8, 6
    options.mapper.filter_max_reproj_error = 2.5
    return options


@contextmanager
def quiet() -> Iterator[None]:
    """COLMAP and its solver log to standard error, and into files of their own."""
    level, pycolmap.logging.minloglevel = pycolmap.logging.minloglevel, int(pycolmap.logging.FATAL)
    try:
        yield
    finally:
        pycolmap.logging.minloglevel = level
