"""`pip install .` installs the library and, where the ROS wheels are present, the messages too."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from setuptools import Distribution, find_packages, setup
from setuptools.command.build_py import build_py
from setuptools.command.install import install

ROOT = Path(__file__).parent
MANIFEST = ElementTree.parse(ROOT / "package.xml")
HAS_ROS_WHEELS = Path(sys.prefix, "share/rosidl_default_generators").is_dir()
EXTRAS = ("report", "train", "render", "unreal", "transformers", "bench", "test", "lint")


def requirements(name):
    found = []
    for line in (ROOT / f"requirements/{name}.txt").read_text().splitlines():
        if line.startswith("-r "):
            found += requirements(line[3:].removesuffix(".txt"))
        elif line and not line.startswith("#"):
            found.append(line)
    return found


class BuildWithSharedFiles(build_py):
    """Puts the folders that paths.project_path serves inside the package."""

    def run(self):
        super().run()
        for folder in ("config", "msg", "compat/vision_msgs/msg"):
            self.copy_tree(folder, os.path.join(self.build_lib, "augpod_ros/share", folder))


class InstallWithMessages(install):
    def run(self):
        super().run()
        if HAS_ROS_WHEELS:
            # Leave pip's build isolation: the generators live in the target environment.
            isolating = ("PYTHONPATH", "PYTHONNOUSERSITE")
            subprocess.run(
                [sys.executable, "cmake/build_messages.py", self.install_data, self.install_lib],
                env={name: value for name, value in os.environ.items() if name not in isolating},
                check=True,
            )


class BinaryWithMessages(Distribution):
    def has_ext_modules(self):
        return HAS_ROS_WHEELS


setup(
    name="augpod_ros",
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["augpod_ros", "augpod_ros.*"]),
    include_package_data=True,
    install_requires=requirements("node") + requirements("files"),
    extras_require={name: requirements(name) for name in EXTRAS},
    entry_points={"console_scripts": ["augpod = augpod_ros.cli.main:main"]},
    cmdclass={"build_py": BuildWithSharedFiles, "install": InstallWithMessages},
    distclass=BinaryWithMessages,
)
