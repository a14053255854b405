"""Compile the Cython modules; everything else is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# No -march: the wheel must run on any machine of its architecture. No fused multiply-add either, so that
# x86 and Arm give the same scores.
FLAGS = (
    []
    if sys.platform == "win32"
    else ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-Wno-sign-compare"]
)
if os.environ.get("PUSU_SANITIZE"):  # for `make fuzz`
    FLAGS += ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

extensions = [
    Extension(".".join(path.with_suffix("").parts[1:]), [path.as_posix()], extra_compile_args=FLAGS)
    for path in sorted(Path("src").rglob("*.pyx"))
]
setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build",
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "binding": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
