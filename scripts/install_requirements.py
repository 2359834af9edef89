"""`pip install`, with the constraints that this machine needs. Every argument goes to pip.

A torch that this Python already sees is kept, since PyPI's cannot drive a Jetson's GPU.
"""

import os
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

REQUIREMENTS = Path(__file__).resolve().parents[1] / "requirements"
WITH_NUMPY_1 = ("humble", "iron", "jazzy", "kilted")


def torch_in_place() -> list[str]:
    """Constraints that hold torch and torchvision at the builds that are installed."""
    return [
        f"{name}=={found.version}"
        for name in ("torch", "torchvision")
        for found in list(metadata.distributions(name=name))[:1]
    ]


def install(arguments: list[str]) -> int:
    kept = torch_in_place()
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as held:
        print(*kept, sep="\n", file=held, flush=True)
        command = [sys.executable, "-m", "pip", "install", "--disable-pip-version-check"]
        command += ["-c", held.name if kept else str(REQUIREMENTS / "constraints-torch.txt")]
        if os.environ.get("ROS_DISTRO") in WITH_NUMPY_1:
            command += ["-c", str(REQUIREMENTS / "constraints-numpy1.txt")]
        status = subprocess.call([*command, *arguments])
    if status and kept:
        print(
            f"{' and '.join(kept)} stayed in place. If pip names that as a conflict, install "
            "torch 2.4 or later and its torchvision from the same source, then try again.",
            file=sys.stderr,
        )
    return status


if __name__ == "__main__":
    sys.exit(install(sys.argv[1:]))
