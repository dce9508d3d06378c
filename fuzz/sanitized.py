"""A copy of the package whose kernels are built with AddressSanitizer and UBSan."""

import hashlib
import os
import platform
import resource
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import Cython

from setup import DIRECTIVES, SUPPORT_MODULE

ROOT = Path(__file__).parents[1]
# Optimising makes the build several times longer, and the time goes to Python anyway.
FLAGS = (
    "-std=c++17 -O0 -g1 -w -DNDEBUG -fPIC -shared -shared-libasan "
    "-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS "
    # Cython calls a subclass's methods through pointers of the base class's type.
    "-fno-sanitize=function,vptr"
)
# No seed is over 64 KiB, so a larger allocation than this came from a count that nobody checked.
ASAN_OPTIONS = (
    "max_allocation_size_mb=256:hard_rss_limit_mb=2048:"
    "detect_leaks=0:malloc_context_size=0:quarantine_size_mb=32"
)


def build(work, jobs):
    """Returns the folder to import from. Only the kernels whose sources changed are compiled again."""
    site, cache = work / "site", work / "kernels"
    shutil.rmtree(site, ignore_errors=True)
    shutil.copytree(
        ROOT / "src/pgokit", site / "pgokit", ignore=shutil.ignore_patterns("*.so", "__pycache__")
    )
    cache.mkdir(exist_ok=True)
    largest_first = sorted(site.rglob("*.pyx"), key=lambda source: -source.stat().st_size)
    largest_first.append(site.joinpath(*SUPPORT_MODULE.split(".")).with_suffix(".pyx"))
    with ThreadPoolExecutor(jobs) as pool:
        used = set(pool.map(lambda source: _build_kernel(source, site, cache), largest_first))
    for stale in set(cache.iterdir()) - used:
        stale.unlink()
    return site


def environment(site):
    names = f"libclang_rt.asan-{platform.machine()}.so", "libstdc++.so"
    runtimes = (_output(_compiler(), f"-print-file-name={name}") for name in names)
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, (site, ROOT, ROOT / "tests"))),
        "LD_PRELOAD": " ".join(runtimes),
        "ASAN_OPTIONS": ASAN_OPTIONS,
        "UBSAN_OPTIONS": "print_stacktrace=1",
        # Python's own allocator would hide the ends of small buffers.
        "PYTHONMALLOC": "malloc",
        "PYTHONHASHSEED": "0",
        "OPENBLAS_NUM_THREADS": "1",
    }


def allow_shadow_memory():
    """ASan reserves terabytes of addresses that it never touches. ASAN_OPTIONS limits the real memory."""
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (hard, hard))


def _build_kernel(source, site, cache):
    """A source that does not exist stands for the support code that Cython writes for all kernels."""
    folders = {source.parent, site / "pgokit" / source.relative_to(site).parts[1], site / "pgokit/core"}
    included = sorted(
        path for top in folders for kind in ("pxd", "pxi", "hpp") for path in top.glob(f"*.{kind}")
    )
    digest = hashlib.sha256(f"{FLAGS} {DIRECTIVES} {sys.version} {Cython.__version__} {source}".encode())
    for path in (source, *included) if source.exists() else ():
        digest.update(path.read_bytes())
    library, translated = cache / f"{source.stem}-{digest.hexdigest()[:16]}.so", source.with_suffix(".cpp")
    if not library.exists():
        directives = ",".join(f"{name}={value}" for name, value in DIRECTIVES.items())
        job = ("--shared", SUPPORT_MODULE, source) if source.exists() else ("--generate-shared", translated)
        _output(sys.executable, "-m", "cython", "--cplus", "-I", site, "-X", directives, *job)
        headers, draft = sysconfig.get_paths()["include"], library.with_suffix(".tmp")
        _output(_compiler(), *FLAGS.split(), f"-I{site}", f"-I{headers}", translated, "-o", draft)
        draft.rename(library)
    shutil.copy(library, source.with_suffix(".so"))
    return library


def _compiler():
    """clang builds these in half the time that GCC takes."""
    return shutil.which("clang++-22") or shutil.which("clang++") or sys.exit("fuzzing needs clang++")


def _output(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    return sys.exit(f"{command[0]} failed") if done.returncode else done.stdout.strip()
