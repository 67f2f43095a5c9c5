"""A saved pipeline as one ONNX graph. Only `export --onnx` imports this: it needs an extra."""
