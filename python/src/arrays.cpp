#include "arrays.h"

#include <algorithm>
#include <array>

namespace lw::python {
namespace {

using loopwright::Array;
using loopwright::DType;

using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

struct ElementType {
  DType type;
  nb::dlpack::dtype dlpack;
  const char* onnx_name;
  /// For a type of the package ml_dtypes: the unsigned integers as which it passes through NumPy's buffers,
  /// and its name there.
  const char* carrier = nullptr;
  const char* numpy_name = onnx_name;
};

/// What `numpy.dtype.isbuiltin` says of a type that another package has added.
constexpr int kUserDefined = 2;

constexpr nb::dlpack::dtype kHalf{.code = nb::dtype<float>().code, .bits = 16, .lanes = 1};

constexpr std::array<ElementType, 19> kTypes{
    {{DType::Bool, nb::dtype<bool>(), "bool"},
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
     {DType::F64, nb::dtype<double>(), "double"},
     {DType::BF16, nb::dtype<std::uint16_t>(), "bfloat16", "uint16"},
     {DType::I4, nb::dtype<std::uint8_t>(), "int4", "uint8"},
     {DType::U4, nb::dtype<std::uint8_t>(), "uint4", "uint8"},
     {DType::F8E4M3FN, nb::dtype<std::uint8_t>(), "float8e4m3fn", "uint8", "float8_e4m3fn"},
     {DType::F8E4M3FNUZ, nb::dtype<std::uint8_t>(), "float8e4m3fnuz", "uint8", "float8_e4m3fnuz"},
     {DType::F8E5M2, nb::dtype<std::uint8_t>(), "float8e5m2", "uint8", "float8_e5m2"},
     {DType::F8E5M2FNUZ, nb::dtype<std::uint8_t>(), "float8e5m2fnuz", "uint8", "float8_e5m2fnuz"}}};

const ElementType& describe(DType type) { return *std::ranges::find(kTypes, type, &ElementType::type); }

Array wrap(const InputArray& array, DType type) {
  // A session never writes to its inputs.
  return {type, loopwright::Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()),
          std::shared_ptr<void>(std::make_shared<InputArray>(array), const_cast<void*>(array.data()))};
}

}  // namespace

Array from_numpy(nb::handle array) {
  const nb::object dtype = array.attr("dtype");
  const bool is_numpys_own = nb::cast<int>(dtype.attr("isbuiltin")) != kUserDefined;
  const InputArray plain = is_numpys_own ? nb::cast<InputArray>(array) : InputArray();
  for (const ElementType& type : kTypes) {
    if (is_numpys_own && type.dlpack == plain.dtype()) return wrap(plain, type.type);
    if (!is_numpys_own && type.carrier != nullptr && dtype.attr("name").equal(nb::str(type.numpy_name)))
      return wrap(nb::cast<InputArray>(array.attr("view")(type.carrier)), type.type);
  }
  throw nb::type_error("the array's element type is not supported");
}

nb::object to_numpy(const Array& array) {
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  const nb::capsule owner(new Array(array), [](void* kept) noexcept { delete static_cast<Array*>(kept); });
  const ElementType& type = describe(array.type());
  nb::object plain =
      nb::cast(nb::ndarray<nb::numpy>(array.data(), shape.size(), shape.data(), owner, nullptr, type.dlpack));
  if (type.carrier == nullptr) return plain;
  return plain.attr("view")(nb::module_::import_("ml_dtypes").attr(type.numpy_name));
}

const char* onnx_name_of(DType type) { return describe(type).onnx_name; }

}  // namespace lw::python
