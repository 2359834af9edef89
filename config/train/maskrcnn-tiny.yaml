# The embedded Mask R-CNN, for scenes from `augpod render`: under 15 MB, and an hour on one core.
format_version: 1
model: maskrcnn
start: imagenet

backbone: resnet18
last_stage_blocks: 1
input_size: 240
pyramid_channels: 64
head_width: 176
mask_convs: 2
smallest_anchor: 16
dropout: 0.1
training_regions: 96
training_masks: 4

brightness: 0.25
noise: 3
min_scale: 0.8
max_scale: 1.066 # 256 pixels, to which 240 is padded anyway

freeze: stage1
optimizer: adamw
batch_size: 8
learning_rate: 0.001
backbone_rate: 0.5
weight_decay: 0.05
max_gradient_norm: 5
warmup_steps: 150
steps: 8000

workers: 1
validate_every: 1000
validation_images: 200
half: true
