"""Nothing public changes or goes, and nothing becomes public by accident."""

import json

from releases.stored import HERE
from releases.surface import describe


def test_the_public_surface_is_the_released_one_with_the_recorded_additions():
    released = json.loads((HERE / "1" / "surface.json").read_bytes())
    added = json.loads((HERE / "additions.json").read_bytes())
    assert not added.keys() & released.keys(), "an addition cannot replace what was released"
    promised = released | added
    present = describe(promised)
    broken = [
        f"{key}: {value} -> {present.get(key, 'gone')}"
        for key, value in promised.items()
        if present.get(key) != value
    ]
    assert not broken, "programs rely on these:\n" + "\n".join(broken)
    new = {key: value for key, value in present.items() if key not in promised}
    lines = json.dumps(new, indent=0)
    assert not new, f"if these are to be public, put them in additions.json:\n{lines}"
