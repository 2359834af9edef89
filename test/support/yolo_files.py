"""ONNX files in each YOLO's layout. They see red, green or blue that fills a 32 px cell."""

import io
import warnings

import onnx
import torch
from torch import nn

NAMES = ("red", "green", "blue")
SCORE = 0.9


class Squares(nn.Module):
    def __init__(self, layout):
        super().__init__()
        self.layout = layout

    def forward(self, images):
        rgb = images.flip(1) / 255 if self.layout.startswith("yolox") else images
        rows = torch.cat([self.level(rgb, stride) for stride in (8, 16, 32)], dim=1)
        boxes, scores = rows[..., :4], rows[..., 4:]
        if self.layout == "v8":
            return rows.transpose(1, 2)
        if self.layout == "nms-free":
            best, labels = scores.max(dim=2, keepdim=True)
            centres, sides = boxes[..., :2], boxes[..., 2:]
            rows = torch.cat([centres - sides / 2, centres + sides / 2, best, labels.float()], 2)
            return rows[:, best[0, :, 0].topk(10).indices]
        # Each half of the score matters, so a reader that drops one is found out.
        rows = torch.cat([boxes, scores.max(dim=2, keepdim=True)[0].sqrt(), scores.sqrt()], dim=2)
        return torch.cat([rows, 0 * rows, 0 * rows], dim=1) if self.layout == "v5" else rows

    def level(self, rgb, stride):
        colours = nn.functional.avg_pool2d(rgb, stride)
        purity = 2 * colours - colours.sum(dim=1, keepdim=True)
        scores = (SCORE * purity * float(stride == 32)).clamp(min=0)
        ones = torch.ones_like(scores[:, :1])
        if self.layout == "yolox":
            box = [ones / 2, ones / 2, 0 * ones, 0 * ones]
        else:
            sides = stride * (0 * scores[:, :1]).exp()
            box = [stride * (ones.cumsum(3) - 0.5), stride * (ones.cumsum(2) - 0.5), sides, sides]
        return torch.cat([*box, scores], dim=1).flatten(2).transpose(1, 2)


def onnx_of(module, size=(128, 128), any_size=False, **metadata):
    file, axes = io.BytesIO(), {"images": {2: "height", 3: "width"}} if any_size else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        example = torch.zeros(1, 3, *size)
        torch.onnx.export(
            module, example, file, input_names=["images"], dynamic_axes=axes, dynamo=False
        )
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    return model


def squares_file(folder, layout, any_size=False, **changes):
    """With the metadata that its maker writes."""
    stated = {"names": dict(enumerate(NAMES)), "task": "detect", "imgsz": [128, 128], "stride": 32}
    metadata = ({} if layout.startswith("yolox") else stated) | changes
    path = folder / f"{layout}.onnx"
    onnx.save(onnx_of(Squares(layout), any_size=any_size, **metadata), path)
    return path
