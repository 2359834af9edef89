"""The R-CNN family: Faster R-CNN, Mask R-CNN, Cascade Mask R-CNN and Hybrid Task Cascade."""
