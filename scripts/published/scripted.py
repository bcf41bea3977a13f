"""Play scripts on the profiles of core that have none of their own, and store the scores."""

import json
from dataclasses import replace
from pathlib import Path

from teachbench.benchmarks.profiles.suites import SUITES
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.evaluation import script_scores
from teachbench.environments.walker import scripts as on_legs

STORED = Path(__file__).with_suffix(".json")
_BIPEDS_VIEW = (24,)


def _flailing(batch, rng):
    return lambda observations, starts: rng.uniform(-1, 1, (len(starts), *batch.action_space.shape))


def _scripts(profile):
    is_biped = profile.make_batch(1, "lanes").observation_space.shape == _BIPEDS_VIEW
    return {"flailing": _flailing} | ({"clockwork": on_legs.clockwork} if is_biped else {})


def main():
    scores = {}
    for name in SUITES["core"].profiles:
        profile = configure(name, "random").make_profile()
        if not profile.scripts:
            scores[name] = script_scores(replace(profile, scripts=_scripts(profile)))
    STORED.write_text(json.dumps(scores, indent=1) + "\n")


if __name__ == "__main__":
    main()
