"""Sphinx's configuration. The source folder is the repository, so links mean the same in both."""

import sys
from pathlib import Path

from teachbench import __version__

sys.path.insert(0, str(Path(__file__).parents[2] / "scripts/generate"))

project = html_title = "teachbench"
release = __version__
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "docs_hook",
]

root_doc = "README"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "docs/**.md",
    "notebooks/*.ipynb",
]
exclude_patterns = [".*", "build", "results", "runs", "site"]  # Large, so not even searched.
suppress_warnings = ["toc.empty_glob"]

myst_heading_anchors = 4
nb_execution_mode = "off"  # `make notebooks` runs them.
smartquotes = False  # They would turn the dashes of a flag into one.

default_role = "literal"  # Docstrings mark code as Markdown does.
add_module_names = False
autoclass_content = "both"
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
python_maximum_signature_line_length = 88
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
