import pytest


@pytest.fixture(autouse=True)
def every_program_frees_all(nothing_outlives_a_test):
    """Applies that check to every test in this folder."""
