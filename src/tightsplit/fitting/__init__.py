"""Running the user's model: the shuffle, pilots, folds, seeds, fit arguments, and each library's quirks.

`divide` cuts a `Dataset` into a `Division`, `train` gives what is `Trained` on its front, and `FittedRows`
hands those rows to a shape.
"""
