"""The Detector beside the fastest way to run the same network without it.

python benchmarks/peers.py detr maskrcnn uadet maskrcnn-tiny uadet-tiny
python benchmarks/peers.py --yolox yolox_nano.onnx

Ours does the whole job. A peer makes one pass, and gives no uncertainty. torchvision's models get
random weights unless --pretrained is given.
"""

import io
import tempfile
import time
import warnings
from pathlib import Path

import cv2
import numpy as np
import torch
from common import camera_pictures, new_parser, print_head, print_row
from random_weights import weights_for

from augpod_ros.backends.onnx import processor
from augpod_ros.backends.onnx.exporting import trace
from augpod_ros.backends.onnx.with_onnxruntime import onnxruntime
from augpod_ros.backends.onnx.with_openvino import openvino
from augpod_ros.detector import Detector
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.resizing import fitted_size
from augpod_ros.models.inputs import MEAN, STD
from augpod_ros.settings import Settings
from augpod_ros.timing.baselines import stock_model, stock_passes
from augpod_ros.timing.passes import STOCK, STOCK_WITHOUT_MASKS, Pass, in_turns

TURNS = 3


def plain_openvino(weights: Path, input_size: int, image: RgbImage) -> Pass:
    """The stock network without masks, exported at this one size, at OpenVINO's defaults."""
    model = stock_model(weights, input_size)
    height, width = fitted_size(*image.shape[:2], input_size)
    is_detr = not hasattr(model, "transform")
    if hasattr(model, "roi_heads"):
        model.roi_heads.mask_roi_pool = None

    def pixels(picture: RgbImage) -> np.ndarray:
        values = cv2.dnn.blobFromImage(picture, 1 / 255, (width, height))
        if is_detr:  # torchvision's models normalise by themselves
            values -= np.float32(MEAN)[:, None, None]
            values /= np.float32(STD)[:, None, None]
        return values

    file, example = io.BytesIO(), torch.from_numpy(pixels(image))
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(model, example, file, dynamo=False, opset_version=17)
    core, threads = openvino.Core(), {"INFERENCE_NUM_THREADS": processor.thread_count()}
    compiled = core.compile_model(core.read_model(file.getvalue()), "CPU", threads)
    return lambda picture: compiled(pixels(picture), share_inputs=True, share_outputs=True)


def in_int8(settings: Settings, images: list[RgbImage], path: Path) -> Detector:
    """What `augpod export FRAMES` makes."""
    export = trace(settings)
    export.save(path, export.backend.facts, export.ranges_on(images[:2]))
    return Detector(weights=path)


def our_model(model: str, weights: Path, images: list[RgbImage], scratch: Path) -> dict[str, Pass]:
    settings = Settings(model=model, weights=str(weights), device="cpu")
    ours = Detector(settings)
    size = ours.facts.identity.input_size
    passes: dict[str, Pass] = {f"ours: {ours.facts.runtime}, {ours.facts.precision}": ours}
    if ours.facts.precision != "int8" and processor.has_int8():
        passes["ours, exported in int8"] = in_int8(settings, images, scratch / "int8.onnx")
    passes["ours in torch"] = Detector(settings, runtime="torch")
    stock = stock_passes(weights, size, "cpu")
    passes["stock in torch"] = stock.get(STOCK_WITHOUT_MASKS, stock[STOCK])
    try:
        passes["stock in OpenVINO"] = plain_openvino(weights, size, images[0])
    except RuntimeError as error:
        print(f"The stock {model} does not export: {str(error).strip()[:200]}")
    return passes


def bare_yolox(path: Path) -> Pass:
    """An ONNX Runtime session, and the steps of YOLOX's demo around it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = processor.thread_count()
    session = onnxruntime.InferenceSession(path, options)
    [port] = session.get_inputs()
    height, width = port.shape[2:]
    cells = np.float32(
        [(x, y, step) for step in (8, 16, 32) for y, x in np.ndindex(height // step, width // step)]
    )

    def run(picture: RgbImage) -> object:
        ratio = min(height / picture.shape[0], width / picture.shape[1])
        fitted = cv2.resize(picture, None, fx=ratio, fy=ratio)
        canvas = np.full((height, width, 3), 114, np.uint8)
        canvas[: fitted.shape[0], : fitted.shape[1]] = fitted
        rows = session.run(None, {port.name: cv2.dnn.blobFromImage(canvas, swapRB=True)})[0][0]
        scores = (rows[:, 4:5] * rows[:, 5:]).max(axis=1)
        sides = np.exp(rows[:, 2:4]) * cells[:, 2:]
        boxes = np.hstack([(rows[:, :2] + cells[:, :2]) * cells[:, 2:] - sides / 2, sides]) / ratio
        kept = scores > 0.1
        return cv2.dnn.NMSBoxes(boxes[kept], scores[kept], 0.1, 0.45)

    return run


def compare(title: str, passes: dict[str, Pass], images: list[RgbImage], runs: int) -> None:
    """Each turn is several frames, as a runtime's threads go on spinning into the next one's."""
    seconds: dict[str, list[float]] = {name: [] for name in passes}
    for _ in range(TURNS):
        for name, run in passes.items():
            time.sleep(0.3)
            seconds[name] += in_turns({name: run}, images, runs)[name]
    medians = {name: np.median(times) for name, times in seconds.items()}
    ours = next(iter(medians.values()))
    print_head(title, "ms", "over ours")
    for name, seconds in medians.items():
        print_row([name, f"{1000 * seconds:.1f}", f"{seconds / ours:.2f}"])


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--yolox", type=Path, help="One of YOLOX's ONNX files.")
    parser.add_argument("--runs", type=int, default=3, help="Frames in each turn.")
    parser.add_argument("--pretrained", action="store_true")
    arguments = parser.parse_args()
    images = camera_pictures()
    for model in arguments.models:
        with tempfile.TemporaryDirectory() as scratch:
            weights = weights_for(model, images[0], Path(scratch), arguments.pretrained)
            runs = arguments.runs * (10 if model.endswith("-tiny") else 1)
            compare(model, our_model(model, weights, images, Path(scratch)), images, runs)
    if path := arguments.yolox:
        passes: dict[str, Pass] = {
            "ours": Detector(model="yolox", weights=path),
            "ours in OpenVINO": Detector(model="yolox", weights=path, runtime="openvino"),
            "bare ONNX Runtime": bare_yolox(path),
        }
        compare(path.name, passes, images, 40 * arguments.runs)


if __name__ == "__main__":
    main()
