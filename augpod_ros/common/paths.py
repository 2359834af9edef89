"""Where the files that ship with the package are."""

from pathlib import Path

PACKAGE_DATA = Path(__file__).parents[1] / "data"
DEMO_DRIVE = PACKAGE_DATA / "drive"


def project_path(relative: str) -> Path:
    """A path under config/, msg/ or compat/. Installs copy those folders into the package."""
    package = Path(__file__).parents[1]
    return (package / "share" if (package / "share").is_dir() else package.parent) / relative
