loopwright_room(session USES search onnx)
