"""3D positions and their 90% ellipsoids, against rendered depth and true masks.

augpod render --out runs/deep --split test --frames 100 --width 320 --height 240 --depth
python benchmarks/positions.py runs/deep --model maskrcnn-tiny
"""

import numpy as np
from common import data_parser, hundredths, print_head, print_row

from augpod_ros.cli.flags import detector_settings
from augpod_ros.detector import Detector
from augpod_ros.evaluation.matching import match_boxes
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Frame
from augpod_ros.imaging.geometry import CHI_SQUARED_90_3D, locate, rays
from augpod_ros.node_settings import NodeSettings
from augpod_ros.truth import TruthObject, mask_from_runs


def true_position(item: TruthObject, frame: Frame) -> np.ndarray:
    mask = mask_from_runs(item.mask_runs, frame.truth.width, frame.truth.height)
    centre = np.reshape(item.box, (2, 2)).mean(axis=0)
    return np.median(frame.depth[mask]) * rays(frame.camera, centre[None])[0]


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    detector = Detector(detector_settings(arguments))
    detector.update(masks=detector.has_masks)
    distances, inside = [], []
    for frame in list(open_frames(arguments.data, with_geometry=True))[:: arguments.every]:
        found = detector(frame.read_image())
        partners = dict(zip(*match_boxes(frame.truth, found), strict=True))
        for position in locate(found, frame.depth, frame.camera, NodeSettings().depth_noise):
            if position.index in partners:
                item = frame.truth.objects[partners[position.index]]
                error = true_position(item, frame) - position.centre
                distances.append(100 * np.linalg.norm(error))
                inside.append(error @ np.linalg.solve(position.covariance, error))
    print_head("objects", "median error, cm", "90th percentile, cm", "in 90%")
    covered = hundredths(np.mean(np.array(inside) < CHI_SQUARED_90_3D))
    print_row([len(inside), *(f"{cm:.1f}" for cm in np.percentile(distances, [50, 90])), covered])


if __name__ == "__main__":
    main()
