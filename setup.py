"""Builds the Cython kernels. Everything else about the package is in pyproject.toml."""

import compileall
import os
import subprocess
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

JOBS = os.cpu_count() or 1
FLAGS = ["-std=c++17", "-O2", "-g0"]
DIRECTIVES = {
    "language_level": 3,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "show_performance_hints": False,
}
# Cython's code for memoryviews is half of each kernel, unless they all share one copy.
SUPPORT_MODULE = "pgokit.core._support"


def kernel(source):
    return Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [str(source)],
        language="c++",
        include_dirs=["src"],
        depends=[str(header) for header in Path("src").rglob("*.hpp")],
        extra_compile_args=FLAGS,
    )


class BuildKernels(build_ext):
    """Runs Cython only when there is something to compile, so that an sdist holds no generated code."""

    def run(self):
        support, *kernels = self.extensions
        translated = cythonize(
            kernels,
            build_dir="build/cython",
            include_path=["src"],
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=SUPPORT_MODULE,
            nthreads=JOBS,
        )
        sources = {extension.name: extension.sources for extension in translated}
        for extension in kernels:
            extension.sources = sources[extension.name]
        # Not left to cythonize, which fails to write this module as C++.
        support.sources = ["build/cython/_support.cpp"]
        subprocess.run(
            [sys.executable, "-m", "cython", "--cplus", "--generate-shared", *support.sources], check=True
        )
        self.parallel = JOBS
        super().run()
        if self.editable_mode:
            # As pip does for a wheel. Where Python may not write bytecode, each run would compile it again.
            compileall.compile_dir("src", quiet=1)


if __name__ == "__main__":
    setup(
        ext_modules=[
            Extension(SUPPORT_MODULE, [], language="c++", extra_compile_args=FLAGS),
            *(kernel(source) for source in sorted(Path("src").rglob("*.pyx"))),
        ],
        cmdclass={"build_ext": BuildKernels},
    )
