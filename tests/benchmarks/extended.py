"""Apart from plugins.py, so that the many sweeps which load that need not load ALP-GMM."""

from collections import defaultdict

from teachbench.teachers.alp_gmm import AlpGmm


class Extended(AlpGmm):
    def __init__(self, space, seed=0, **settings):
        super().__init__(space, seed, **settings)
        self.tally = defaultdict(int)

    def sample(self):
        self.tally["asked"] += 1
        return self.space.sample(self.rng) if self.tally["asked"] % 7 == 0 else super().sample()
