# The embedded Mask R-CNN, for rooms from `augpod render`. Small enough to train on one CPU core.
model: maskrcnn
start: imagenet
backbone: mobilenet_v3_large
input_size: 240
pyramid_channels: 48
head_width: 384
mask_convs: 2
smallest_anchor: 16
dropout: 0.1
training_regions: 64
training_masks: 2
freeze: stage1

brightness: 0.2

steps: 10000
batch_size: 6
optimizer: adamw
learning_rate: 0.0015
backbone_rate: 0.6
weight_decay: 0.05
warmup_steps: 100
max_gradient_norm: 5

workers: 1
validate_every: 2000
validation_images: 300
half: true
