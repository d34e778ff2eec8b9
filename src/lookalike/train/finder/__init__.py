"""Make what `lookalike.finding` ships, from drawn scenes: `python -m lookalike.train.finder GROCERY_FOLDER`."""
