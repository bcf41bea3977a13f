"""The packages, with the published results as one of them. The metadata is in pyproject.toml."""

from setuptools import find_namespace_packages, setup

setup(
    packages=[*find_namespace_packages(include=["teachbench*"]), "teachbench.results"],
    package_dir={"teachbench": "teachbench", "teachbench.results": "results"},
)
