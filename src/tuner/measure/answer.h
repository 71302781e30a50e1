#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/computation.h"

namespace lw::measure {

/// Huge and finite as any float, so that it matches neither a sensible result nor a NaN, and spoils any sum
/// that starts from it.
inline constexpr std::byte kPoisonByte{0x7b};

void poison(void* memory, size_t bytes);

/// A copy of the outputs of one run, against which other runs are checked. Floats may differ by 1e-4 of the
/// output's largest finite value, and quantised ones by a step. NaN, infinities and other integers must be
/// the same.
class Answer {
 public:
  /// `arguments` are flat arrays in the order of `computation.arguments()`, with outputs that were poisoned
  /// before the run. The gaps of a strided output thus belong to the answer too.
  Answer(const Computation& computation, std::span<const Array> arguments);

  /// Describes the first element of the outputs among `arguments` that is wrong.
  [[nodiscard]] std::optional<std::string> first_difference(std::span<const Array> arguments) const;
  /// Compares a few elements with the interpreter's: as many as it can work out in a moment.
  [[nodiscard]] std::optional<std::string> spot_check(const Computation& computation,
                                                      std::span<const Array> arguments) const;
  /// The elements that are NaN or infinite.
  [[nodiscard]] int64_t non_finite() const { return non_finite_; }

 private:
  struct Output {
    Tensor tensor;
    size_t argument;
    Array values;
    double tolerance = 0;
  };

  std::vector<Output> outputs_;
  int64_t non_finite_ = 0;
};

}  // namespace lw::measure
