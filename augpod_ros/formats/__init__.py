"""Image encodings, bags, COCO and RVC1."""
