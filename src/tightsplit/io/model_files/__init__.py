"""Model files, which load without running code from the file.

Our own types are written as the state that each declares with `saved_as`, boosters in their native formats,
and other libraries' objects by skops. The three can hold each other in any way.
"""
