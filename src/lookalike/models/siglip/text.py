"""SigLIP 2's text tower, for labels' names."""

import re

import numpy as np

from lookalike.core.arrays import Vectors
from lookalike.models.graph_cache import cached_graph
from lookalike.models.runtime import open_session
from lookalike.models.siglip import TOKENIZER, TOKENS, WEIGHTS
from lookalike.models.weights import fetch

_CODES = "W-6732", "N-3427", "I-1368", "B-1148"


class TextEncoder:
    """From a label's name to its unit vector `[WIDTH]`, less that of a name that means nothing.

    Any text lies fairly close to pictures that SigLIP has no words for, such as steel or script.
    """

    def __init__(self, advice: str) -> None:
        """`advice` follows the notice of a download."""
        from sentencepiece import SentencePieceProcessor

        def build() -> bytes:
            from lookalike.models.siglip.towers import build_text_encoder

            return build_text_encoder(fetch([WEIGHTS, TOKENIZER], advice)[0])

        self._session = open_session(cached_graph(f"siglip2-text-int8-{WEIGHTS.sha256[:12]}", build))
        self._tokenizer = SentencePieceProcessor(model_proto=fetch([TOKENIZER])[0].read_bytes())
        self._meaningless = np.mean([self._encode(code) for code in _CODES], axis=0)

    def __call__(self, name: str) -> Vectors:
        return self._encode(name) - self._meaningless

    def _encode(self, name: str) -> Vectors:
        """It was trained on lower-case captions that are padded to `TOKENS`. Folders' names join words with - or _."""
        words = re.sub(r"[-_\s]+", " ", name.lower()).strip(" .")
        tokens = [*self._tokenizer.encode(f"this is a photo of {words}.")[: TOKENS - 1], self._tokenizer.eos_id()]
        padded = np.pad(tokens, (0, TOKENS - len(tokens)), constant_values=self._tokenizer.pad_id())
        return self._session.run(["vector"], {"tokens": padded[None].astype(np.int64)})[0][0]
