"""A notebook's cell. Its class has no file, so a run of it is named after its bytecode."""

import teachbench as tb

REACH = 0.2


def shrink(params, by):
    return by * params


class Corner(tb.Teacher):
    def __init__(self, space, seed=0, *, times: int = 2):
        super().__init__(space, seed)
        self.times = times

    def sample(self):
        params = shrink(self.space.sample(self.rng).params, REACH * self.times)
        return self.space.task(params, self.rng)


print(tb.run("toy", Corner, steps=5, out="out").scores["run"].item())
