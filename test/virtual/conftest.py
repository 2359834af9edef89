import pytest


@pytest.fixture(scope="session")
def catalog(furniture):
    from augpod_ros.virtual.catalog import Catalog

    return Catalog(furniture)


@pytest.fixture(scope="session")
def rooms(catalog):
    """Two of each place in the cycle of room types."""
    from augpod_ros.virtual.rooms import ROOM_CYCLE, build_room

    return [build_room(catalog, "test", 7, index) for index in range(2 * len(ROOM_CYCLE))]
