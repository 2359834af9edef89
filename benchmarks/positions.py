"""3D positions and their 90% ellipsoids, in rendered test rooms with a stereo camera's faults.

python benchmarks/positions.py
"""

import numpy as np
from common import hundredths, new_parser, print_head, print_row
from rooms import DEPTH_NOISE, sensed_frames

from augpod_ros.detector import Detector
from augpod_ros.evaluation.matching import match_boxes
from augpod_ros.imaging.geometry import CHI_SQUARED_90_3D, locate

MODELS = {"`maskrcnn-tiny`, with masks": "maskrcnn-tiny", "`uadet-tiny`, without": "uadet-tiny"}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--frames", type=int, default=1000)
    frames = parser.parse_args().frames
    detectors = {name: Detector(model=model) for name, model in MODELS.items()}
    rows = {name: [] for name in MODELS}
    for frame, places in sensed_frames(frames=frames, split="test", views_per_room=5):
        for name, detector in detectors.items():
            detector.update(masks=detector.has_masks)
            found = detector(frame.read_image())
            partners = dict(zip(*match_boxes(frame.truth, found), strict=True))
            for position in locate(found, frame.depth, frame.camera, DEPTH_NOISE):
                if position.index in partners:
                    place = places[partners[position.index]]
                    error = place.centre - position.centre
                    squared = error @ np.linalg.solve(position.covariance, error)
                    thicker = abs(position.size[2] - place.thickness)
                    rows[name].append((np.linalg.norm(error), squared, thicker, place.hidden))

    print_head(
        *("detector", "objects", "count", "error, cm: median", "90th percentile"),
        *("error of thickness, cm: median", "inside the ellipsoid, %", "off by 1 m and 5 sigma, %"),
    )
    for name, every in rows.items():
        for kind, least in (("all", 0), ("a third hidden or more", 1 / 3)):
            if chosen := [row for row in every if row[-1] >= least]:
                metres, squared, thicker, _ = np.array(chosen).T
                errors = *np.percentile(metres, [50, 90]), np.median(thicker)
                shares = squared < CHI_SQUARED_90_3D, (metres > 1) & (squared > 25)
                cells = *(f"{100 * e:.1f}" for e in errors), *(hundredths(s.mean()) for s in shares)
                print_row([name, kind, len(chosen), *cells])


if __name__ == "__main__":
    main()
