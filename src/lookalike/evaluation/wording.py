"""Shares in plain words."""


def share(value: float) -> str:
    """Rounding must not promise "always" or "never"."""
    return f"{value:.0%}" if value in (0, 1) or 0.01 <= value <= 0.99 else f"{min(max(value, 0.001), 0.999):.1%}"


def likely_range(accuracy: float, ci95: float) -> str:
    return f"likely {share(max(0, accuracy - ci95))} to {share(min(1, accuracy + ci95))}"
