"""Export of a model as an ONNX graph or a SQL query."""
