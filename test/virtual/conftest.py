import pytest

from augpod_ros.errors import InputError
from augpod_ros.virtual.options import DEBIAN_FURNITURE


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


@pytest.fixture(scope="session")
def catalog(furniture):
    from augpod_ros.virtual.catalog import Catalog

    return Catalog(furniture)


@pytest.fixture(scope="session")
def rooms(catalog):
    """Two of each place in the cycle of room types."""
    from augpod_ros.virtual.rooms import ROOM_CYCLE, build_room

    return [build_room(catalog, "test", 7, index) for index in range(2 * len(ROOM_CYCLE))]
