import resource

import pytest


@pytest.fixture(scope="module")
def address_space():
    """Chromium, Go and the MemProf runtime reserve far more than a soft limit may allow."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (limits[1], limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, limits)
