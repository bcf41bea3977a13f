import pytest

from teachbench.migrations.defaults import FORMER_DEFAULTS
from teachbench.settings import declared_settings
from teachbench.teachers import teacher_class


@pytest.fixture
def former_defaults(monkeypatch):
    """Make a command of an earlier release ask for the teachers' settings that it did then."""
    for name, former in FORMER_DEFAULTS.items():
        constructor = teacher_class(name).__init__  # Users' subclasses read it too.
        signature = constructor.__signature__
        parameters = [
            each.replace(default=former.get(key, each.default))
            for key, each in signature.parameters.items()
        ]
        monkeypatch.setattr(constructor, "__signature__", signature.replace(parameters=parameters))
    declared_settings.cache_clear()
    yield
    declared_settings.cache_clear()
