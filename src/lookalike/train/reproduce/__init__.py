"""Named experiments that train models and measure them beside the published figures."""
