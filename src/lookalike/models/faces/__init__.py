"""The face model as an `Encoder`: YuNet finds and aligns a face, and SFace (Zhong et al. 2021) embeds it."""

import hashlib

from lookalike.models.decisions import SPECIALISED
from lookalike.models.faces.detection import FaceDetector
from lookalike.models.faces.networks import DIMENSION, SFACE, SIDE, YUNET, open_network
from lookalike.models.heads import ScoreScale
from lookalike.models.manifest import Manifest
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.profile import Profile
from lookalike.models.runtime import Device, Session

NAME = "faces"


class Faces:
    reference = NAME
    fingerprint = hashlib.sha256((YUNET.sha256 + SFACE.sha256).encode()).hexdigest()
    profile = Profile(decision=SPECIALISED, detector=FaceDetector())
    manifest = Manifest(
        name=NAME,
        licence="MIT AND Apache-2.0",
        dimension=DIMENSION,
        preprocessing=Preprocessing(SIDE),
        head="cosine",
        pooling="prototype",
        calibration=ScoreScale(0.08, 0.11),  # benchmarks/faces.py measures 0.08 and 0.10; like ages and looks widen it
        batch_size=1,
        biometric=True,
    )

    def batch_size(self, device: Device) -> int:
        return 1

    def open_vectors(self, device: Device) -> Session:
        return open_network(SFACE, device)

    def open_patches(self, blocks: tuple[int, ...] | None, device: Device) -> None:
        return None

    def open_texts(self) -> None:
        return None

    def open_head(self) -> None:
        return None
