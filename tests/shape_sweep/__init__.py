"""Random nodes of every op, to compare the inferred shapes with those that onnxruntime computes."""
