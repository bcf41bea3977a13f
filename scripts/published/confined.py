"""The positive control. It is told what no teacher may know: which heights are tested."""

import teachbench as tb

TESTED = tb.BoxSpace({"height": (0, 3), "spacing": (0, 6)})


class Confined(tb.Teacher):
    def sample(self):
        return TESTED.sample(self.rng)

    def update(self, episode):
        pass
