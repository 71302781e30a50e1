#include "frontend/onnx/tensor_proto.h"

#include <fmt/format.h>
#include <onnx.pb.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <fstream>
#include <span>

#include "compiler/ir/scalar.h"
#include "frontend/onnx/file.h"
#include "frontend/onnx/lfs_pointer.h"
#include "support/base/error.h"
#include "support/base/weight_store.h"

namespace lw::importer {
namespace {

namespace fs = std::filesystem;
using onnx::TensorProto;

static_assert(std::endian::native == std::endian::little, "ONNX stores raw data in little-endian order");

size_t bytes_of(DType type, const Shape& shape) {
  return static_cast<size_t>(element_count(shape) * size_of(type));
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// A model may not name a file elsewhere on the machine.
fs::path external_file(const std::string& location, const fs::path& model_file) {
  if (model_file.empty())
    fail("its data is in the file {:?}, so the model must be given by its path", location);
  if (location.find('\0') != std::string::npos) fail("its data file {:?} is missing", location);
  const fs::path folder = fs::canonical(fs::absolute(model_file).parent_path());
  std::error_code error;
  fs::path path = fs::weakly_canonical(folder / location, error);
  // In a download cache, the model and its data are both links into another folder.
  const bool inside = is_inside(path, folder) || (is_inside((folder / location).lexically_normal(), folder) &&
                                                  is_inside(path, fs::canonical(model_file).parent_path()));
  if (!error && !inside) fail("its data file {:?} is outside the model's folder", location);
  if (error || !fs::is_regular_file(path, error)) fail("its data file {:?} is missing", location);
  return path;
}

size_t parse_size(const std::string& key, const std::string& text) {
  size_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end)
    fail("the {} of its external data is {:?}, not a number", key, text);
  return value;
}

Array read_external(const TensorProto& tensor, DType type, const Shape& shape, const fs::path& model_file) {
  const size_t bytes = bytes_of(type, shape);
  std::string location;
  size_t offset = 0;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_size(entry.key(), entry.value());
    if (entry.key() == "length" && parse_size(entry.key(), entry.value()) != bytes) {
      fail("it has {} bytes of data, but its shape needs {}", entry.value(), bytes);
    }
  }
  const fs::path path = external_file(location, model_file);
  refuse_lfs_pointer_file(path, fmt::format("its data file {:?}", location));
  const size_t size = fs::file_size(path);
  if (offset > size || bytes > size - offset) fail("its data file {:?} is truncated", location);

  Array array(type, shape, allocate(bytes));
  std::ifstream stream(path, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  stream.read(array.data<char>(), static_cast<std::streamsize>(bytes));
  if (!stream) fail("cannot read its data file {:?}", location);
  return array;
}

Array take_raw(TensorProto& tensor, DType type, const Shape& shape) {
  const std::shared_ptr<std::string> raw(tensor.release_raw_data());
  if (raw->size() != bytes_of(type, shape)) {
    fail("it has {} bytes of data, but its shape needs {}", raw->size(), bytes_of(type, shape));
  }
  return {type, shape, std::shared_ptr<void>(raw, raw->data())};
}

template <typename Number>
Array take_list(google::protobuf::RepeatedField<Number>& field, DType type, const Shape& shape) {
  if (field.size() != element_count(shape)) {
    fail("it has {} elements, but its shape needs {}", field.size(), element_count(shape));
  }
  const auto list = std::make_shared<google::protobuf::RepeatedField<Number>>(std::move(field));
  if (size_of(type) == sizeof(Number) && !list->empty()) {
    return {type, shape, std::shared_ptr<void>(list, list->mutable_data())};
  }
  Array array(type, shape);
  for (int i = 0; i < list->size(); ++i) {
    // A 16-bit float is listed as its bits.
    Scalar::from_integer(is_half(type) ? DType::U16 : type, static_cast<int64_t>(list->Get(i)))
        .write(array.data(), i);
  }
  return array;
}

Array take_elements(TensorProto& tensor, DType type, const Shape& shape, const fs::path& model_file) {
  if (tensor.data_location() == TensorProto::EXTERNAL) return read_external(tensor, type, shape, model_file);
  if (tensor.has_raw_data()) return take_raw(tensor, type, shape);
  switch (type) {
    case DType::F32: return take_list(*tensor.mutable_float_data(), type, shape);
    case DType::F64: return take_list(*tensor.mutable_double_data(), type, shape);
    case DType::I64: return take_list(*tensor.mutable_int64_data(), type, shape);
    case DType::U32:
    case DType::U64: return take_list(*tensor.mutable_uint64_data(), type, shape);
    default: return take_list(*tensor.mutable_int32_data(), type, shape);
  }
}

/// The file has two elements in each byte, the first in its low bits.
Array take_nibbles(TensorProto& tensor, DType type, const Shape& shape, const fs::path& model_file) {
  const Array pairs = take_elements(tensor, DType::U8, {(element_count(shape) + 1) / 2}, model_file);
  Array array(type, shape);
  for (int64_t i = 0, count = array.size(); i < count; ++i)
    array.data<uint8_t>()[i] = (pairs.data<uint8_t>()[i / 2] >> (4 * (i % 2))) & 15;
  return array;
}

}  // namespace

DType element_type(int64_t code) {
  switch (code) {
    case TensorProto::BOOL: return DType::Bool;
    case TensorProto::INT8: return DType::I8;
    case TensorProto::INT16: return DType::I16;
    case TensorProto::INT32: return DType::I32;
    case TensorProto::INT64: return DType::I64;
    case TensorProto::UINT8: return DType::U8;
    case TensorProto::UINT16: return DType::U16;
    case TensorProto::UINT32: return DType::U32;
    case TensorProto::UINT64: return DType::U64;
    case TensorProto::FLOAT16: return DType::F16;
    case TensorProto::BFLOAT16: return DType::BF16;
    case TensorProto::INT4: return DType::I4;
    case TensorProto::UINT4: return DType::U4;
    case TensorProto::FLOAT8E4M3FN: return DType::F8E4M3FN;
    case TensorProto::FLOAT8E4M3FNUZ: return DType::F8E4M3FNUZ;
    case TensorProto::FLOAT8E5M2: return DType::F8E5M2;
    case TensorProto::FLOAT8E5M2FNUZ: return DType::F8E5M2FNUZ;
    case TensorProto::FLOAT: return DType::F32;
    case TensorProto::DOUBLE: return DType::F64;
    default: break;
  }
  const auto number = static_cast<int>(code);
  const bool named = number == code && TensorProto::DataType_IsValid(number);
  fail("the element type {} is not supported",
       named ? TensorProto::DataType_Name(number) : std::to_string(code));
}

Array take_tensor(TensorProto& tensor, const fs::path& model_file) {
  const DType type = element_type(tensor.data_type());
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  Array array = (bits_of(type) == 4 ? take_nibbles : take_elements)(tensor, type, shape, model_file);
  if (array.type() == DType::Bool) {
    for (uint8_t& byte : std::span(array.data<uint8_t>(), array.bytes())) byte = byte != 0 ? 1 : 0;
  }
  return stored_weight(array);
}

}  // namespace lw::importer
