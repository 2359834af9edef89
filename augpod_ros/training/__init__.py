"""Data, augmentation and the training loop."""
