"""Files that name class numbers: a name on each line, or YOLO's YAML."""

from pathlib import Path

from augpod_ros.common.yaml_files import read_yaml_mapping
from augpod_ros.errors import InputError

YAML_SUFFIXES = (".yaml", ".yml")
MAX_CLASSES = 100_000


def read_names(path: Path) -> list[str]:
    """By class number; empty for a number that is not used."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        try:
            return list(filter(None, map(str.strip, path.read_text("utf-8-sig").splitlines())))
        except UnicodeError as error:
            raise InputError(f"{path}: not UTF-8 text") from error
    names = read_yaml_mapping(path).get("names")
    if not names or not isinstance(names, list | dict):
        raise InputError(f"{path}: not a YOLO dataset, which lists its classes under 'names'")
    by_number = {}
    for number, name in names.items() if isinstance(names, dict) else enumerate(names):
        if not (str(number).isdecimal() and float(number) < MAX_CLASSES):
            raise InputError(f"{path}: class numbers must lie between 0 and {MAX_CLASSES:,}")
        if isinstance(name, bool) or not isinstance(name, str | int | float):
            raise InputError(f"{path}: YAML reads a name as {str(name)[:40]}; put it in quotes")
        by_number[int(number)] = str(name).strip()
    return [by_number.get(number, "") for number in range(max(by_number) + 1)]
