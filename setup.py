"""Builds the Cython kernels. Everything else about the package is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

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


class BuildKernels(build_ext):
    """Runs Cython only when there is something to compile, so that an sdist holds no generated code."""

    def run(self):
        translated = cythonize(
            self.extensions,
            build_dir="build/cython",
            include_path=["src"],
            compiler_directives=DIRECTIVES,
            nthreads=JOBS,
        )
        sources = {extension.name: extension.sources for extension in translated}
        for extension in self.extensions:
            extension.sources = sources[extension.name]
        super().run()


if __name__ == "__main__":
    setup(
        ext_modules=[kernel(source) for source in sorted(Path("src").rglob("*.pyx"))],
        cmdclass={"build_ext": BuildKernels},
        options={"build_ext": {"parallel": JOBS}},
    )
