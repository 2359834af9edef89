"""MOTChallenge: sequence folders, and text files of boxes."""
