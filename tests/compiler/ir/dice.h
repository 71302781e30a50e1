#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace lw::testing {

/// Random choices that a seed replays on any standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : bits_(seed) {}

  /// Both ends included.
  std::int64_t between(std::int64_t lo, std::int64_t hi) {
    return lo + static_cast<std::int64_t>(bits_() % static_cast<std::uint64_t>(hi - lo + 1));
  }
  bool one_in(std::int64_t n) { return between(1, n) == 1; }

  template <typename T>
  T pick(const std::vector<T>& items) {
    return items[bits_() % items.size()];
  }
  template <typename T>
  T pick(std::initializer_list<T> items) {
    return pick(std::vector<T>(items));
  }
  template <typename T>
  std::vector<T> shuffled(std::vector<T> items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[bits_() % i]);
    return items;
  }

 private:
  std::mt19937_64 bits_;
};

}  // namespace lw::testing
