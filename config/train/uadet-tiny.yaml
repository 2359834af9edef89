# The embedded UADET, for rooms from `augpod render`. About an hour on one CPU core.
model: uadet
start: imagenet
backbone: resnet18
last_stage_blocks: 1
pyramid_channels: 80
tower_convs: 3
input_size: 240
dropout: 0.1
freeze: stage1

brightness: 0.25
noise: 4
min_scale: 0.8
max_scale: 1.066

steps: 16000
batch_size: 4
optimizer: adamw
learning_rate: 0.001
backbone_rate: 0.5
weight_decay: 0.05
warmup_steps: 200
max_gradient_norm: 10

validate_every: 2000
validation_images: 200
half: true
