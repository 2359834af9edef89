"""Other people's detectors in ONNX files: Ultralytics' exports and YOLOX."""
