import pytest
from hypothesis import settings

from tests.invariants import checking_every_patch

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _sound_graphs():
    with checking_every_patch():
        yield
