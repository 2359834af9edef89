# The embedded UADET, for rooms from `augpod render`. Small enough to train on one CPU core.
# This recipe is ours: uadet-90k and uadet-180k are the paper's.
model: uadet
start: imagenet
backbone: mobilenet_v3_large
input_size: 240
pyramid_channels: 64
tower_convs: 2
dropout: 0.1
freeze: stage1

brightness: 0.2

steps: 10000
batch_size: 6
optimizer: adamw
learning_rate: 0.002
backbone_rate: 0.45
weight_decay: 0.05
warmup_steps: 100
max_gradient_norm: 10

workers: 1
validate_every: 2000
validation_images: 300
half: true
