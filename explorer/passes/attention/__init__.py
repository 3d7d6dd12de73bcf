"""The parts of a transformer's attention, as the ops that ONNX has for them from opset 23."""
