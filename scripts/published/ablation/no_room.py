"""ascent with no regard for how crowded a place in the box is."""

import numpy as np

from teachbench.teachers.ascent import Ascent


class NoRoom(Ascent):
    def _room(self, radii):
        return np.ones_like(radii)
