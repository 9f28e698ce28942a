import pytest


@pytest.fixture
def interpreted_loop(monkeypatch):
    """Newton's loop in Python, which spares compiling it for one more family and penalty."""
    monkeypatch.setattr("riata.linear.solvers.compiled_set._ONE_THREAD", 0)
