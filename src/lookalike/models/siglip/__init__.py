"""SigLIP 2 (Tschannen et al. 2025): pictures and texts in one space. It sees print, brands and kinds of things."""

from lookalike.models.weights import Pinned

SIZE, PATCH, WIDTH, TOKENS = 224, 16, 768, 64
_SOURCE = "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
WEIGHTS = Pinned(
    *_SOURCE, "model.safetensors", "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b", 1_500_800_904
)
TOKENIZER = Pinned(
    *_SOURCE, "tokenizer.model", "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2", 4_241_003
)
