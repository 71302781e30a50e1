# Users' programs in, computations out.

include(onnx/Schema.cmake)

loopwright_room(lang USES schedule)
loopwright_room(ops USES ir)
loopwright_room(graph USES ops)
loopwright_room(onnx USES graph LIBRARIES onnx_schema)
loopwright_room(rewrite USES schedule)
