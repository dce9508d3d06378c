"""A copy of the package whose kernels are built with AddressSanitizer and UBSan."""

import hashlib
import os
import resource
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setup import DIRECTIVES

ROOT = Path(__file__).parents[1]
# Optimising makes the build several times longer, and the time goes to Python anyway.
FLAGS = (
    "-std=c++17 -O0 -g1 -fPIC -shared "
    "-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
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
    with ThreadPoolExecutor(jobs) as pool:
        used = set(pool.map(lambda source: _build_kernel(source, site, cache), largest_first))
    for stale in set(cache.iterdir()) - used:
        stale.unlink()
    return site


def environment(site):
    runtimes = (_output("g++", f"-print-file-name={name}") for name in ("libasan.so", "libstdc++.so"))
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
    package = site / "pgokit" / source.relative_to(site / "pgokit").parts[0]
    folders = {package, site / "pgokit/core"}
    included = sorted(
        path for top in folders for kind in ("pxd", "pxi", "hpp") for path in top.rglob(f"*.{kind}")
    )
    digest = hashlib.sha256(f"{FLAGS} {DIRECTIVES} {sys.version} {source}".encode())
    for path in (source, *included):
        digest.update(path.read_bytes())
    library = cache / f"{source.stem}-{digest.hexdigest()[:16]}.so"
    if not library.exists():
        directives = ",".join(f"{name}={value}" for name, value in DIRECTIVES.items())
        _output(sys.executable, "-m", "cython", "--cplus", "-I", site, "-X", directives, source)
        headers = sysconfig.get_paths()["include"]
        draft = library.with_suffix(".tmp")
        _output("g++", *FLAGS.split(), f"-I{site}", f"-I{headers}", source.with_suffix(".cpp"), "-o", draft)
        draft.rename(library)
    shutil.copy(library, source.with_suffix(".so"))
    return library


def _output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
