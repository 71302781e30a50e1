#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "loopwright/array.h"

namespace lw::python {

namespace nb = nanobind;

using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using OutputArray = nb::ndarray<nb::numpy>;

// Neither conversion copies: the result keeps its source alive.

loopwright::Array from_numpy(const InputArray& array);
OutputArray to_numpy(const loopwright::Array& array);

/// ONNX's name for the type: "float", "int64".
const char* onnx_name_of(loopwright::DType type);

}  // namespace lw::python
