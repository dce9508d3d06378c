import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=HealthCheck,
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With PGOKIT_NO_SKIPS=1, as in CI, a test that lacks its tool fails."""
    report = yield
    if report.skipped and os.environ.get("PGOKIT_NO_SKIPS") == "1":
        report.outcome, report.longrepr = "failed", f"skipping is not allowed: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _shared_builds(tmp_path_factory):
    """Sets where support.builds keeps its work. Set PGOKIT_TEST_BUILDS yourself to keep it between runs."""
    base = tmp_path_factory.getbasetemp()
    run_folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ.setdefault("PGOKIT_TEST_BUILDS", str(run_folder / "builds"))
