#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

namespace lw::cost {

/// Takes features together with their names, so that the two cannot drift apart.
class Row {
 public:
  /// Names are kept only if there is a place for them.
  explicit Row(std::vector<float>& values, std::vector<std::string>* names = nullptr)
      : values_(values), names_(names) {}

  /// Starts the names that follow. The text outlives the row.
  void group(std::string_view prefix) { prefix_ = prefix; }

  /// While it is muted, every value counts as 0.
  void mute(bool is_muted) { is_muted_ = is_muted; }

  /// Something that is small by nature, such as a share.
  void plain(std::string_view name, double value) {
    values_.push_back(is_muted_ ? 0 : static_cast<float>(std::fmin(value, kLargest)));
    if (names_ != nullptr) name_last(name);
  }
  void flag(std::string_view name, bool value) { plain(name, value ? 1 : 0); }
  /// Something that is not negative and may be huge, as log2(1 + value).
  void size(std::string_view name, double value) {
    plain(name, value == 0 ? 0 : std::log2(1 + static_cast<float>(std::fmin(value, kLargest))));
  }

 private:
  static constexpr double kLargest = 1e30;

  void name_last(std::string_view name) { names_->push_back(std::string(prefix_).append(".").append(name)); }

  std::vector<float>& values_;
  std::vector<std::string>* names_;
  std::string_view prefix_;
  bool is_muted_ = false;
};

}  // namespace lw::cost
