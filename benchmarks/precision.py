"""What half precision and screening cost, against float32 with every candidate sampled.

python benchmarks/precision.py ROOMS --model maskrcnn-tiny
"""

from contextlib import nullcontext

import torch
from common import data_parser, labelled_frames, print_head, print_row
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from augpod_ros.cli.flags import detector_settings
from augpod_ros.detector import Detector
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.models.devices import choose_dtype

PRODUCTS = (functional.conv2d, functional.linear, functional.scaled_dot_product_attention)


class RoundedProducts(TorchFunctionMode):
    """bfloat16 products as hardware does them, summed in float32, on a CPU that has no such unit.

    torch's own stand-in gives the same kind of result seven times more slowly.
    """

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function not in PRODUCTS or args[0].dtype != torch.bfloat16:
            return function(*args, **kwargs or {})
        widened = tree_map_only(torch.Tensor, torch.Tensor.float, args)
        return function(*widened, **kwargs or {}).bfloat16()


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    settings, frames = (
        detector_settings(arguments),
        labelled_frames(arguments.data, arguments.every),
    )
    exact = Detector(settings, precision="float32", candidates=0, proposals=1000)
    device = exact.backend.engine.device
    emulated = device.type == "cpu" and choose_dtype(None, device) == torch.float32
    fast = Detector(settings, precision="bfloat16") if emulated else Detector(settings)

    print_head(f"on {len(frames)} frames", "PDQ", "in 90%")
    for name, detector in {"unscreened": exact, "default screening": fast}.items():
        with RoundedProducts() if emulated else nullcontext():
            pairs = [(frame, detector(frame.read_image())) for frame in frames]
        scores = evaluate(pairs)
        figures = (f"{100 * share:.2f}" for share in (scores.pdq, scores.corners.coverage(0.9)))
        print_row([f"{detector.backend.engine.dtype}, {name}", *figures])


if __name__ == "__main__":
    main()
