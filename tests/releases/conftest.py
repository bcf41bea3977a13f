import pytest

from teachbench.migrations.defaults import FORMER_DEFAULTS
from teachbench.settings import declared_settings
from teachbench.teachers import teacher_class


@pytest.fixture
def former_defaults(monkeypatch):
    """Make a command of an earlier release ask for the teachers' settings that it did then."""
    for name, former in FORMER_DEFAULTS.items():
        declared = declared_settings(teacher_class(name))
        for key, value in former.items():
            monkeypatch.setitem(declared, key, declared[key].replace(default=value))
