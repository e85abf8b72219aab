"""Finding the equal rows of a table of small whole numbers."""

from collections.abc import Iterable

import numpy as np

from agentcf.language.arithmetic import Array


def equal_rows(start: Array, columns: Iterable[tuple[Array, int]]) -> tuple[Array, Array]:
    """The first row of each group, and each row's group. The columns after `start` come with their sizes."""
    label = start.astype(np.int64)
    for column, size in columns:
        if label.max(initial=0) > 2**40:  # Renumber, or many columns overflow the label.
            label = np.unique(label, return_inverse=True)[1]
        label = label * size + column
    _, first, group = np.unique(label, return_index=True, return_inverse=True)
    return first, group
