"""How ops changed from opset to opset. Both `opset=` and `out.op` respell them by it."""
