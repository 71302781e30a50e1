# In dependency order: a room uses only rooms above it.
foreach(room runtime base driver autotune target ir schedule lang lower codegen measure records cost search rewrite ops graph onnx
             session dataset report cli)
  add_subdirectory(${room})
endforeach()
