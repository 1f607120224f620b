"""What a fitted model means for its user, in the target's own units and in plain words.

The report's first screen, the summary that `fit` prints and a model's display in a notebook are all made of
it.
"""
