"""Tracks in 3D as a JSON file. docs/world.md describes it."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import VERSION_KEY, to_json
from augpod_ros.formats.outputs import output_file
from augpod_ros.tracking.streams import Tracked
from augpod_ros.world.streams import Placed
from augpod_ros.world.tracker import Body

logger = logging.getLogger(__name__)

_VERSION = 1
_START = f'{{"{VERSION_KEY}":{_VERSION},"positions":['


def writing_positions(placed: Iterable[Placed], path: Path, overwrite: bool) -> Iterator[Tracked]:
    """Passes each frame on. The file appears after the last one, unless none could be located."""
    frames, located, missed, first_problem = 0, 0, 0, ""
    with (
        output_file(path, overwrite, lambda start: start.startswith(_START.encode())) as staged,
        staged.open("w", encoding="utf-8") as file,
    ):
        file.write(_START)
        for step in placed:
            file.write(f"{',' * bool(frames)}\n{to_json(_frame_fields(step))}")
            frames, missed = frames + 1, missed + bool(step.problem)
            located += step.tracked.detections is not None and not step.problem
            first_problem = first_problem or step.problem
            yield step.tracked
        file.write("\n]}\n")
        if missed and not located:
            raise InputError(f"no frame could be located: {first_problem}")
    if missed:
        logger.warning(
            "%d of %d frames could not be located; in the first, %s", missed, frames, first_problem
        )


def _frame_fields(step: Placed) -> dict[str, Any]:
    frame, tracks = step.tracked.frame, step.tracked.tracks
    return {
        "name": frame.name,
        "stamp_ns": frame.stamp_ns,
        "frame_id": step.frame_id,
        "position_problem": step.problem,
        "view_problem": step.tracked.view.problem,
        "tracks": [
            {
                "id": id_,
                "class": tracks.class_names[tracks.class_ids[row]],
                "existence": tracks.existence[row],
                "unseen_for": tracks.unseen_for[row],
                "box": tracks.boxes[row].tolist(),
                **_body_fields(step.bodies.get(id_)),
            }
            for row, id_ in enumerate(tracks.ids.tolist())
        ],
    }


def _body_fields(body: Body | None) -> dict[str, Any]:
    if body is None:
        return {}
    return {
        "position": body.centre.tolist(),
        "position_covariance": body.covariance.tolist(),
        "velocity": body.velocity.tolist(),
        "velocity_covariance": body.velocity_covariance.tolist(),
        "size": body.aligned_size.tolist(),
    }
