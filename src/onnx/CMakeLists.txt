loopwright_room(onnx USES graph)
