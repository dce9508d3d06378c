"""Builds the Cython kernels. Everything else about the package is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

JOBS = os.cpu_count() or 1
DIRECTIVES = {"language_level": 3, "wraparound": False, "cdivision": True, "auto_pickle": False}


def kernel(source):
    return Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [str(source)],
        language="c++",
        include_dirs=["src"],
        depends=[str(header) for header in Path("src").rglob("*.hpp")],
        extra_compile_args=["-std=c++17", "-O2", "-g0"],
    )


if __name__ == "__main__":
    setup(
        ext_modules=cythonize(
            [kernel(source) for source in sorted(Path("src").rglob("*.pyx"))],
            build_dir="build/cython",
            include_path=["src"],
            compiler_directives=DIRECTIVES,
            nthreads=JOBS,
        ),
        options={"build_ext": {"parallel": JOBS}},
    )
