import subprocess
import sys

import pytest

from augpod_ros.errors import InputError
from augpod_ros.training.folder import RunFolder
from augpod_ros.training.recipe import Recipe

KILLED_WHILE_SAVING = """
import os, pathlib, sys
from augpod_ros.common.atomic import atomic_path
with atomic_path(pathlib.Path(sys.argv[1])) as staged:
    staged.with_name(".tmp123").write_text("half")
    os._exit(1)
"""


def test_what_a_killed_run_left_is_cleared_by_the_next(tmp_path):
    folder = RunFolder(tmp_path)
    subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, folder.state])
    (tmp_path / ".partial-unmarked").mkdir()
    (tmp_path / ".partial-unmarked" / folder.last.name).touch()
    assert len(list(tmp_path.glob(".partial-*"))) == 2
    with folder.locked():
        pass
    assert not list(tmp_path.glob(".partial-*"))


def test_a_users_recipe_and_notes_in_the_folder_are_kept(tmp_path):
    folder = RunFolder(tmp_path)
    folder.recipe.write_text("steps: 5  # mine\n")
    with pytest.raises(InputError, match="would be replaced"):
        folder.check_free(Recipe(), overwrite=False)
    folder.save_recipe(Recipe())
    folder.check_free(Recipe(), overwrite=False)
    folder.curves.mkdir()
    for name in ("notes.txt", "events.out.tfevents.1"):
        (folder.curves / name).touch()
    folder.clear()
    assert [path.name for path in folder.curves.iterdir()] == ["notes.txt"]
