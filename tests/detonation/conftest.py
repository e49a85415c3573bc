import pytest
from detonation_support import openmp_threads


@pytest.fixture(autouse=True)
def one_thread():
    """Thousands of tiny steps crawl when threads spin for each other on a busy machine."""
    with openmp_threads(1):
        yield
