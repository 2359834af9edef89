"""Build the ROS messages without colcon, for setup.py and the Makefile.

Usage: python cmake/build_messages.py [PREFIX SITE_PACKAGES]; by default, this Python's own.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]


def build(prefix: Path, site_packages: Path) -> None:
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "AMENT_PREFIX_PATH": os.environ.get("AMENT_PREFIX_PATH") or sys.prefix,
    }
    with tempfile.TemporaryDirectory() as scratch:
        build_folder, staged = Path(scratch, "build"), Path(scratch, "staged")
        configure = [
            *("-S", SOURCE, "-B", build_folder, "-Wno-author", "--log-level=WARNING"),
            f"-DCMAKE_INSTALL_PREFIX={staged}",
            f"-DCMAKE_PREFIX_PATH={sys.prefix}",
            f"-DPython3_EXECUTABLE={sys.executable}",
            *("-DPYTHON_INSTALL_DIR=python", "-DBUILD_TESTING=OFF", "-DINSTALL_LIBRARY=OFF"),
        ]
        compile_all = ["--build", build_folder, "--parallel", str(os.cpu_count())]
        for step in (configure, compile_all, ["--install", build_folder]):
            subprocess.run(["cmake", *step], env=environment, stdout=subprocess.DEVNULL, check=True)
        # rosidl's empty file would hide the real package.
        (staged / "python/augpod_ros/__init__.py").unlink()
        for folder in ("include", "lib", "share"):
            _install(staged / folder, prefix / folder)
        _install(staged / "python", site_packages)


def _install(source: Path, target: Path) -> None:
    skipped = shutil.ignore_patterns("*.egg-info", "__pycache__", "*.c")
    shutil.copytree(source, target, ignore=skipped, copy_function=_replace, dirs_exist_ok=True)


def _replace(source: str, target: str) -> None:
    Path(target).unlink(missing_ok=True)  # writing into a loaded library crashes its process
    shutil.copy(source, target)


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:] or (sys.prefix, sysconfig.get_path("platlib"))))
