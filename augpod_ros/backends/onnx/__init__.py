"""ONNX files, and the runtimes that run them. Only exporting imports torch."""
