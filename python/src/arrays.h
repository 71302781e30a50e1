#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "loopwright/array.h"

namespace lw::python {

namespace nb = nanobind;

// Neither conversion copies: the result keeps its source alive.

loopwright::Array from_numpy(nb::handle array);
nb::object to_numpy(const loopwright::Array& array);

/// ONNX's name for the type: "float", "int64".
const char* onnx_name_of(loopwright::DType type);

}  // namespace lw::python
