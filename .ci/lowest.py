"""Print pip constraints that hold each dependency to the lowest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

FOR_DEVELOPERS = {"test", "dev", "bench"}

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
requirements = list(project["dependencies"])
for extra, needed in project["optional-dependencies"].items():
    if extra not in FOR_DEVELOPERS:
        requirements += needed
for requirement in requirements:
    if bound := re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement):
        print(f"{bound[1]}=={bound[2]}")
