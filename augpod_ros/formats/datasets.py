"""Writing frames as a dataset."""

from augpod_ros.formats.coco_writer import write_coco_dataset

__all__ = ["write_coco_dataset"]
