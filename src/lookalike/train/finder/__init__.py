"""Make what `FindingProfile` names, from drawn scenes: `python -m lookalike.train.finder GROCERY_FOLDER`."""
