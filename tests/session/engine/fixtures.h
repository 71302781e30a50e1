#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "loopwright/session.h"
#include "support/base/array.h"
#include "support/base/error.h"

namespace lw {

template <typename T = float>
Array array_of(Shape shape, const std::vector<T>& values, DType type = DType::F32) {
  Array array(type, std::move(shape));
  std::ranges::copy(values, array.data<T>());
  return array;
}

template <typename T = float>
std::vector<T> values_of(const Array& array) {
  return {array.data<T>(), array.data<T>() + array.size()};
}

template <typename Action>
std::string error_of(Action action) {
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

/// y = relu(x + b), with x of shape [batch, 2] and b of shape [batch, ?], in protobuf's wire format.
inline std::string onnx_with_open_shapes() {
  const auto number = [](int tag, int value) {
    return std::string{static_cast<char>(tag * 8), static_cast<char>(value)};
  };
  const auto field = [](int tag, const std::string& bytes) {
    invariant(bytes.size() < 128, "the length must fit one byte");
    return std::string{static_cast<char>((tag * 8) + 2), static_cast<char>(bytes.size())} + bytes;
  };
  const auto matrix = [&](const std::string& name, const std::string& columns) {
    const std::string shape = field(1, field(2, "batch")) + field(1, columns);
    return field(1, name) + field(2, field(1, number(1, 1) + field(2, shape)));
  };
  const std::string graph = field(1, field(1, "x") + field(1, "b") + field(2, "s") + field(4, "Add")) +
                            field(1, field(1, "s") + field(2, "y") + field(4, "Relu")) +
                            field(11, matrix("x", number(1, 2))) + field(11, matrix("b", "")) +
                            field(12, matrix("y", number(1, 2)));
  return number(1, 8) + field(8, number(2, 17)) + field(7, graph);
}

constexpr std::string_view kMatmul = R"(size M = 2, N = 2, K = 3
input A: f32[M, K]
const B: f32[K, N]
output C[i < M, j < N] = sum(k < K) A[i, k] * B[k, j]
)";

/// Gives each test a folder for its models and its database.
class FolderTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "loopwright-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    options = {.db = folder / "records.db", .threads = 2};
  }

  void TearDown() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::filesystem::path write(std::string_view name, std::string_view bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  std::filesystem::path folder;
  loopwright::Options options;
};

}  // namespace lw
