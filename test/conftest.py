import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from augpod_ros.cli.main import main
from augpod_ros.common.cache import user_cache
from augpod_ros.errors import InputError
from augpod_ros.virtual.options import DEBIAN_FURNITURE

# On a busy machine torch's threads spend their time waiting for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Converted models stay out of the user's cache, and downloads stay in it.
os.environ.setdefault("HF_HOME", str(user_cache() / "huggingface"))
os.environ["XDG_CACHE_HOME"] = str(Path(__file__).parents[1] / ".pytest_cache")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("AUGPOD_TEST_DATA", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """Other people's photos and bags, which are kept outside the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"no public test data in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def opengl():
    pytest.importorskip("moderngl")
    from augpod_ros.virtual.renderer import open_context

    try:
        open_context().release()
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def furniture():
    pytest.importorskip("trimesh")
    from augpod_ros.virtual.furniture import Furniture

    try:
        return Furniture(DEBIAN_FURNITURE)
    except InputError as error:
        pytest.skip(str(error))


class Outcome:
    def __init__(self, status, captured):
        self.status, self.out, self.err = status, captured.out, captured.err

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def augpod(capsys):
    """Runs the command line in this process."""

    def run(*words):
        capsys.readouterr()
        return Outcome(main([str(word) for word in words]), capsys.readouterr())

    return run
