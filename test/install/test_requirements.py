"""What the package imports is declared, and pip leaves a Jetson's torch alone."""

import ast
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
DISTRIBUTIONS = {
    "PIL": "pillow",
    "backports": "backports.zstd",
    "cv2": "opencv-python-headless",
    "google": "protobuf",
    "yaml": "pyyaml",
}
STANDARD = {*sys.stdlib_module_names, "compression"}  # which is new in Python 3.14
JETSON = {"torch": "2.4.0a0+07cecf4168.nv24.5", "torchvision": "0.19.0a0+48b1edf"}


def requirements(*paths):
    lines = [line for path in paths for line in path.read_text().splitlines()]
    return [Requirement(line) for line in lines if re.match(r"\w", line)]


def importers():
    """For each top-level module, the files that import it."""
    found = {}
    for path in [*ROOT.glob("augpod_ros/**/*.py"), *ROOT.glob("launch/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [a.name for a in node.names]
                for name in names:
                    found.setdefault(name.partition(".")[0], set()).add(path.name)
    return found


def test_every_import_is_declared():
    files = [path for path in ROOT.glob("requirements/*.txt") if "constraints" not in path.name]
    manifest = ElementTree.parse(ROOT / "package.xml").getroot()
    declared = [requirement.name for requirement in requirements(*files)]
    declared += [tag.text for tag in manifest if tag.tag in ("depend", "exec_depend")]
    known = set(map(canonicalize_name, ["augpod_ros", *declared, *STANDARD]))
    imported = importers()
    assert "torch" in imported
    assert not {
        name: files
        for name, files in imported.items()
        if canonicalize_name(DISTRIBUTIONS.get(name, name)) not in known
    }


def test_numba_comes_in_by_one_door():
    assert importers()["numba"] == {"compiling.py"}


def test_a_jetsons_builds_meet_the_stated_minimums():
    stated = {r.name: r.specifier for r in requirements(ROOT / "requirements/node.txt")}
    for name, version in JETSON.items():
        assert stated[name].contains(version, prereleases=True)


def metadata(name, version, needs=""):
    lines = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    return lines + (f"Requires-Dist: {needs}\n" if needs else "")


@pytest.fixture
def plan(tmp_path):
    """What the script would install beside some packages, from an index of empty wheels."""
    pinned = {
        r.name: next(iter(r.specifier)).version
        for r in requirements(ROOT / "requirements/constraints-torch.txt")
        if not r.marker or r.marker.evaluate()
    }
    for name, version, needs in [
        ("torch", pinned["torch"], ""),
        ("torchvision", pinned["torchvision"], f"torch=={pinned['torch']}"),
        ("numpy", "1.26.4", ""),
        ("numpy", "2.2.0", ""),
    ]:
        with zipfile.ZipFile(tmp_path / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}-{version}.dist-info/METADATA", metadata(name, version, needs))
            wheel.writestr(f"{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    venv, site = tmp_path / "venv", tmp_path / "site"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site.mkdir()
    (site / "pip").symlink_to(pytest.importorskip("pip").__path__[0])

    def run(present, release):
        for name in present:
            (folder := site / f"{name}-{JETSON[name]}.dist-info").mkdir()
            (folder / "METADATA").write_text(metadata(name, JETSON[name]))
        offline = ["--isolated", "--no-index", "--find-links", tmp_path, "--dry-run", "--quiet"]
        script = [venv / "bin/python", ROOT / "scripts/install_requirements.py"]
        ended = subprocess.run(
            [*script, *offline, "--report", "-", "torch", "torchvision", "numpy"],
            env={"PYTHONPATH": str(site), "ROS_DISTRO": release, "PIP_CONFIG_FILE": os.devnull},
            capture_output=True,
            text=True,
        )
        if ended.returncode:
            return ended.stderr
        chosen = [item["metadata"] for item in json.loads(ended.stdout)["install"]]
        return {package["name"]: package["version"] for package in chosen}

    return run


def test_a_jetson_keeps_its_torch_and_gets_numpy_1(plan):
    assert plan(["torch", "torchvision"], "humble") == {"numpy": "1.26.4"}


def test_a_missing_torchvision_does_not_bring_another_torch(plan):
    assert f"torch=={JETSON['torch']} stayed in place" in plan(["torch"], "humble")


def test_a_machine_without_torch_gets_one(plan):
    chosen = plan([], "lyrical")
    assert set(chosen) == {"torch", "torchvision", "numpy"} and chosen["numpy"] == "2.2.0"
