"""Where the pretrained weights come from: DINOv2-small (Oquab et al. 2023, Apache-2.0)."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from station.errors import StationError

REPOSITORY = "facebook/dinov2-small"
FILE = "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"

_WAYS_OUT = (
    f"either let this machine reach huggingface.co once, or copy {FILE} of {REPOSITORY} into a folder and name it "
    "in station.yaml: `recognition: {weights: FOLDER}`"
)


def weights_file(folder: Path | None) -> Path:
    """In `folder`, or else from the model hub, which is asked only the first time. It is not yet checked."""
    return _downloaded() if folder is None else folder / FILE


def load_weights(folder: Path | None) -> dict[str, NDArray[np.float32]]:
    path = weights_file(folder)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise StationError(f"{path}: the pretrained weights cannot be read ({error.strerror}); {_WAYS_OUT}") from error
    if hashlib.sha256(data).hexdigest() != SHA256:
        raise StationError(
            f"{path.resolve()}: is damaged, or holds other weights than expected; delete it, and {_WAYS_OUT}"
        )
    return load(data)


def _downloaded() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # The hub passes on whatever its HTTP library raises.
        cause = " ".join(str(error.__cause__ or error).split())
        raise StationError(f"the pretrained weights (88 MB) cannot be downloaded ({cause}); {_WAYS_OUT}") from error
