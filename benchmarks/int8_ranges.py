"""The int8 ranges that are shipped for public weights.

python benchmarks/int8_ranges.py PHOTOS --model detr > augpod_ros/data/int8/detr.json

Then run precision.py on other photos, to see that they cost nothing.
"""

import json

from common import data_parser, labelled_frames

from augpod_ros.backends.onnx.exporting import trace
from augpod_ros.cli.flags import detector_settings

if __name__ == "__main__":
    arguments = data_parser(__doc__).parse_args()
    export = trace(detector_settings(arguments))
    frames = labelled_frames(arguments.data, arguments.every)
    ranges = export.ranges_on(frame.read_image() for frame in frames)
    lines = [f'"{name}": [{low:.4g}, {high:.4g}]' for name, (low, high) in ranges.items()]
    weights = json.dumps(export.backend.facts.identity.weights)
    print(f'{{"weights": {weights}, "ranges": {{', ",\n".join(lines), "}}", sep="\n")
