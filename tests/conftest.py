import os

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# pytest's warning filters do not apply to the engine, worker or command subprocesses.
os.environ["PYTHONWARNINGS"] = ",".join(
    f"error::{category}Warning" for category in ("Deprecation", "PendingDeprecation", "Future")
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _isolated_state_directory(tmp_path_factory):
    """Point PERMANENCIA_STATE away from the user's autosaves and settings."""
    os.environ["PERMANENCIA_STATE"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True, scope="session")
def _single_thread_limit():
    """Limit native thread pools to one thread, as a worker does; more are slower on small data."""
    import sklearn.neighbors  # noqa: F401  Loads the libraries to limit.
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield
