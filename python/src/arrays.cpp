#include "arrays.h"

#include <algorithm>
#include <array>

namespace lw::python {
namespace {

using loopwright::Array;
using loopwright::DType;

struct ElementType {
  DType type;
  nb::dlpack::dtype dlpack;
  const char* onnx_name;
};

constexpr nb::dlpack::dtype kHalf{.code = nb::dtype<float>().code, .bits = 16, .lanes = 1};

constexpr std::array<ElementType, 12> kTypes{{{DType::Bool, nb::dtype<bool>(), "bool"},
                                              {DType::I8, nb::dtype<std::int8_t>(), "int8"},
                                              {DType::I16, nb::dtype<std::int16_t>(), "int16"},
                                              {DType::I32, nb::dtype<std::int32_t>(), "int32"},
                                              {DType::I64, nb::dtype<std::int64_t>(), "int64"},
                                              {DType::U8, nb::dtype<std::uint8_t>(), "uint8"},
                                              {DType::U16, nb::dtype<std::uint16_t>(), "uint16"},
                                              {DType::U32, nb::dtype<std::uint32_t>(), "uint32"},
                                              {DType::U64, nb::dtype<std::uint64_t>(), "uint64"},
                                              {DType::F16, kHalf, "float16"},
                                              {DType::F32, nb::dtype<float>(), "float"},
                                              {DType::F64, nb::dtype<double>(), "double"}}};

const ElementType& describe(DType type) { return *std::ranges::find(kTypes, type, &ElementType::type); }

}  // namespace

Array from_numpy(const InputArray& array) {
  const auto* found =
      std::ranges::find_if(kTypes, [&](const ElementType& type) { return type.dlpack == array.dtype(); });
  if (found == kTypes.end()) throw nb::type_error("the array's element type is not supported");
  // A session never writes to its inputs.
  return {found->type, loopwright::Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()),
          std::shared_ptr<void>(std::make_shared<InputArray>(array), const_cast<void*>(array.data()))};
}

OutputArray to_numpy(const Array& array) {
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  const nb::capsule owner(new Array(array), [](void* kept) noexcept { delete static_cast<Array*>(kept); });
  return {array.data(), shape.size(), shape.data(), owner, nullptr, describe(array.type()).dlpack};
}

const char* onnx_name_of(DType type) { return describe(type).onnx_name; }

}  // namespace lw::python
