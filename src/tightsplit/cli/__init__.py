"""The `tightsplit` command.

Each command is one function in its own module, registered by one line in `_app`. A command

- only wires options to the library, which holds all that a Python user could want;
- imports numpy, pandas and the rest of tightsplit inside its body, so that `--help` starts at once;
- takes its shared options from `_options`, and runs parallel work inside `_workers.workers`;
- prints only through `_terminal`: results on standard output, notes and progress on standard error;
- raises `ValueError` with a whole sentence for bad input, which `main` prints as one message;
- checks its outputs first (`_options.check_outputs`), and writes them with `atomic_write`.
"""

from ._main import main

__all__ = ["main"]
