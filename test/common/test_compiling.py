import os
import subprocess
import sys

import pytest

PROGRAM = """
from augpod_ros.common.compiling import compiled

@compiled(cache=True)
def double(number):
    return 2 * number

import coverage
print(double(21), coverage.__version__)
"""


@pytest.mark.parametrize("is_writable", [True, False])
def test_it_runs_beside_an_old_coverage_and_caches_where_it_can(tmp_path, is_writable):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "coverage.py").write_text("__version__ = '6.2'")
    if not is_writable:
        (tmp_path / "__pycache__").touch()  # unlike a file mode, this also stops root
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), os.devnull)
    printed = subprocess.check_output(
        [sys.executable, tmp_path / "program.py"], env=os.environ | nowhere, text=True
    )
    assert printed == "42 6.2\n"
    assert bool(list(tmp_path.rglob("*.nbc"))) == is_writable
