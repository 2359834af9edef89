# What the first release gave: the losses of run-recipe.yaml's four steps, and the objects in
# room.jpg, a frame of the demo drive, as x1, y1, x2, y2, score and the sum of the variances.
losses:
- {class: 1.10052, box: 0.58447, centerness: 0.70342, gaussian: 2.23012, refined_class: 0.00045, refined_box: 0.0}
- {class: 1.09315, box: 0.52458, centerness: 0.70216, gaussian: 1.98686, refined_class: 1.08574, refined_box: 1.82873}
- {class: 1.07614, box: 0.4868, centerness: 0.69934, gaussian: 1.43456, refined_class: 1.07581, refined_box: 2.0972}
- {class: 1.05605, box: 0.4671, centerness: 0.69634, gaussian: 1.33344, refined_class: 1.04898, refined_box: 2.1033}
objects:
  uadet-tiny:
  - [0.119, 84.0, 36.307, 126.943, 0.87, 6.46]
  - [60.603, 47.271, 139.03, 132.944, 0.8613, 36.549]
  - [143.541, 135.665, 190.054, 152.411, 0.8098, 7.28]
  maskrcnn-tiny:
  - [0.008, 82.265, 36.213, 126.118, 0.9971, 3.51]
  - [39.638, 0.764, 316.27, 73.816, 0.9947, 134.429]
  - [216.82, 82.231, 233.337, 101.287, 0.9934, 2.231]
  - [58.868, 49.88, 144.154, 131.107, 0.9928, 20.405]
  - [143.814, 136.421, 190.954, 152.125, 0.9891, 0.944]
  - [292.17, 126.623, 319.904, 175.048, 0.8129, 11.173]
