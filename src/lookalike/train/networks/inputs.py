"""The first layer of every encoder: bytes to normalised pictures. It is exported, so training and use share it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lookalike.models.dinov2 import PIXEL_MEAN, PIXEL_STD
from lookalike.models.preprocessing import Preprocessing
from lookalike.train.data.augmentation import KNOTS, ORIENTATIONS, Distortion
from lookalike.train.networks.blur import Blur
from lookalike.train.settings import Settings


class InputLayer(nn.Module):
    """Maps `[N, rows, columns, channels]` bytes to `[N, channels, height, width]`, distorted if asked."""

    basis: Tensor
    identity: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.frame = height, width
        x, y = torch.meshgrid(_centres(width), _centres(height), indexing="xy")
        knots = torch.eye(KNOTS**2).view(1, -1, KNOTS, KNOTS)
        bends = F.interpolate(knots, size=self.frame, mode="bicubic", align_corners=True)[0]
        basis = torch.cat([torch.stack([torch.ones_like(x), x * width / height, y]), bends]).flatten(1)
        self.register_buffer("basis", basis, persistent=False)
        self.register_buffer("identity", torch.eye(3)[None, 1:], persistent=False)

    def sample(self, pictures: Tensor, warp: Tensor, padding: str) -> Tensor:
        """Read the pictures at the points that `warp` `[N, 2, terms]` makes of 1, x, y and the knots' bends."""
        height, width = self.frame
        if height != width:  # a warp's lengths are in half heights, so that a rotation keeps angles
            warp = warp * warp.new_tensor([[height / width], [1]])
        points = (warp @ self.basis[: warp.shape[2]]).reshape(-1, 2, height, width).permute(0, 2, 3, 1)
        return F.grid_sample(pictures, points, padding_mode=padding, align_corners=False)


class PlainInput(InputLayer):
    """No normalisation, as in the papers: white is 0 and black is 1."""

    def forward(self, pixels: Tensor, distortion: Distortion | None = None) -> Tensor:
        pictures = 1 - pixels.float().permute(0, 3, 1, 2) / 255
        return pictures if distortion is None else self.sample(pictures, distortion.warp, "border")


class SignatureInput(InputLayer):
    """Takes ink that `models.ink` has framed. In training, each picture gets another pen and scanner."""

    def __init__(self, height: int, width: int) -> None:
        super().__init__(height, width)
        self.blur = Blur((height, width), 0.8)

    def forward(self, pixels: Tensor, distortion: Distortion | None = None) -> Tensor:
        ink = 1 - pixels.float().permute(0, 3, 1, 2) / 255
        if distortion is not None:
            ink = self.sample(ink, distortion.warp, "zeros")
            ink = ink.lerp(self.blur(ink), distortion.softness).clamp(1e-6, 1) ** distortion.tone
        # Blur pales a line, so the tone is set again: the darker parts of the strokes come to one level.
        level = (ink**4).sum((2, 3), keepdim=True) / ((ink**3).sum((2, 3), keepdim=True) + 1e-6)
        return (ink * (0.8 / (level + 1e-3))).clamp(max=1)


class DrawingInput(InputLayer):
    """Finds the ink, dark on light or light on dark, and brings it to one position, size and contrast."""

    REACH = 2.3
    """How many of the ink's standard deviations lie between the centre and the edge."""
    centres: Tensor

    def __init__(self, size: int, side: int) -> None:
        super().__init__(side, side)
        self.register_buffer("centres", _centres(size), persistent=False)

    def forward(self, pixels: Tensor, distortion: Distortion | None = None) -> Tensor:
        grey = pixels.float().permute(0, 3, 1, 2)
        darkest, lightest = grey.amin((2, 3), keepdim=True), grey.amax((2, 3), keepdim=True)
        ground = grey.mean((2, 3), keepdim=True)
        polarity = torch.where(lightest - ground < ground - darkest, -1.0, 1.0)
        ink = ((grey - ground) * (polarity / (lightest - darkest + 1))).relu()

        profiles = torch.cat([ink.sum(2), ink.sum(3)], dim=1)  # [N, 2, size]: the ink along x, and along y
        profiles = profiles / (profiles.sum(2, keepdim=True) + 1e-6)
        centre = (profiles * self.centres).sum(2, keepdim=True)
        variance = (profiles * (self.centres - centre).square()).sum(2, keepdim=True)
        # Half way to equal width and height: proportions vary with the hand, but also tell characters apart.
        reach = self.REACH * ((variance + variance.mean(1, keepdim=True)) / 2 + 1e-3).sqrt()
        warp = reach * (self.identity if distortion is None else distortion.warp)
        ink = self.sample(ink, torch.cat([warp[:, :, :1] + centre, warp[:, :, 1:]], dim=2), "zeros")
        if distortion is not None:
            ink = (ink * distortion.tone).clamp(max=1)
        return ink / (ink.square().mean((2, 3), keepdim=True).sqrt() + 1e-3)


class PhotoInput(InputLayer):
    """Standardises each picture's contrast or, for a pretrained network, applies the statistics that it expects."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, side: int, *, pretrained: bool) -> None:
        super().__init__(side, side)
        self.pretrained = pretrained
        self.register_buffer("mean", torch.tensor(PIXEL_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor(PIXEL_STD).view(3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor, distortion: Distortion | None = None) -> Tensor:
        photo = pixels.float().permute(0, 3, 1, 2) / 255
        if distortion is not None:
            photo = self.sample(photo, distortion.warp, "reflection")
            photo = (photo * distortion.tone.sqrt()).clamp(max=1)
        if self.pretrained:
            return (photo - self.mean) / self.deviation
        photo = photo - photo.mean((1, 2, 3), keepdim=True)
        return photo / (photo.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.02)


def input_for(settings: Settings) -> tuple[Preprocessing, InputLayer]:
    """What is done to a picture before the graph, and as its first layer."""
    (height, width), pretrained = settings.frame, settings.encoder == "dinov2"
    if settings.kind == "signatures":
        layer = PlainInput if settings.as_published else SignatureInput
        framed = Preprocessing(height, 1, "bilinear", width=width, ink=True)
        return framed, PhotoInput(height, pretrained=True) if pretrained else layer(height, width)
    is_grey = settings.encoder == "koch" or (settings.kind == "drawings" and not pretrained)
    if settings.as_published and not pretrained:
        return Preprocessing(height, 1 if is_grey else 3, "bilinear"), PlainInput(height, width)
    if settings.kind == "drawings" and not pretrained:
        # Small drawings keep some spare resolution, because the input layer enlarges the ink.
        size = height * 3 // 2 if height < 64 else height
        return Preprocessing(size, 1, "bilinear"), DrawingInput(size, height)
    return Preprocessing(height, 1 if is_grey else 3), PhotoInput(height, pretrained=pretrained)


def orientations(pictures: Tensor, count: int) -> Tensor:
    """Each of `[N, C, H, W]` in its first `count` orientations: `[N × count, C, H, W]`. Turns need a square."""
    views = []
    for (xx, xy), (yx, yy) in ORIENTATIONS[:count]:
        view = pictures if xx else pictures.transpose(2, 3)
        flipped = [axis for axis, sign in ((3, xx + xy), (2, yx + yy)) if sign < 0]
        views.append(view.flip(flipped) if flipped else view)
    return torch.stack(views, dim=1).flatten(0, 1)


def _centres(count: int) -> Tensor:
    return (torch.arange(count) + 0.5) * 2 / count - 1
