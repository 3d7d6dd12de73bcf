"""An ONNX graph that is being converted to TFLite or Circle, in which each op keeps the meaning of its own format."""
