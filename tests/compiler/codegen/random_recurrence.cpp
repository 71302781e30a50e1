#include "compiler/codegen/random_recurrence.h"

#include <fmt/format.h>

#include <algorithm>

namespace lw::testing {
namespace {

using Indices = std::vector<std::string>;

class RecurrenceGenerator {
 public:
  explicit RecurrenceGenerator(Dice& dice) : dice_(dice), type_(dice.pick({"f32", "f32", "f64", "i32"})) {
    rank_ = dice.pick({1, 2, 2, 2, 3, 3});
    const int long_axis = static_cast<int>(dice.between(0, rank_ + 1));
    for (int d = 0; d < rank_; ++d) {
      const bool is_long = d == std::min(long_axis, rank_ - 1) && long_axis <= rank_;
      extents_.push_back(is_long      ? dice.pick({37, 40, 70, 75})
                         : rank_ == 3 ? dice.pick({1, 2, 5, 9, 12})
                                      : dice.pick({3, 9, 17, 35}));
      axes_.push_back(fmt::format("i{}", d));
    }
  }

  std::string generate() {
    text_ = fmt::format("input X: {0}[{1}]\ninput W: {0}[80, 80]\ninput P: i32[81]\n", type_,
                        fmt::join(extents_, ", "));
    std::string last = system("A", element("X", axes_));
    if (dice_.one_in(4)) last = system("B", element(last, axes_));
    finish(last);
    return text_;
  }

 private:
  static std::string element(const std::string& tensor, const Indices& indices) {
    return fmt::format("{}[{}]", tensor, fmt::join(indices, ", "));
  }

  [[nodiscard]] std::string head(const std::string& name, int without = -1) const {
    Indices ranges;
    for (int d = 0; d < rank_; ++d) {
      if (d != without) ranges.push_back(fmt::format("{} < {}", axes_[d], extents_[d]));
    }
    return element(name, ranges);
  }

  int axis_from(int first) { return static_cast<int>(dice_.between(first, rank_ - 1)); }

  /// So many steps earlier along an axis, or later if that is negative.
  [[nodiscard]] std::string earlier(int d, int64_t steps) const {
    return fmt::format("{} + {}", axes_[d], is_backward_[d] ? steps : -steps);
  }

  /// Zero where the indices leave the tensor.
  [[nodiscard]] std::string inside(const Indices& indices, const std::string& value) const {
    Indices tests{"true"};
    for (int d = 0; d < rank_; ++d) {
      if (indices[d] != axes_[d] && indices[d].find('k') == std::string::npos)
        tests.push_back(fmt::format("{0} >= 0 && {0} < {1}", indices[d], extents_[d]));
    }
    return fmt::format("select({}, {}, 0)", fmt::join(tests, " && "), value);
  }

  std::string neighbour(const std::string& tensor, bool may_be_in_step) {
    Indices indices = axes_;
    const int first = may_be_in_step && dice_.one_in(4) ? axis_from(time_) : time_;
    indices[first] = earlier(first, dice_.pick({1, 1, 1, 2}));
    for (int d = first + 1; d < rank_ && !is_pointwise_; ++d) {
      if (dice_.one_in(2)) indices[d] = earlier(d, dice_.pick({-1, 1, 1}));
      if (dice_.one_in(10)) indices[d] = dice_.pick<std::string>({"0", earlier(first, 1)});
    }
    return inside(indices, element(tensor, indices));
  }

  /// In the step before, as far back along the last axis as data say.
  std::string shifted(const std::string& tensor) {
    Indices indices = axes_;
    indices[time_] = earlier(time_, 1);
    const std::string back = fmt::format("(i64(P[{}]) % 11)", axes_[time_]);
    indices.back() = fmt::format("checked({} - {}, {})", axes_.back(), back, extents_.back());
    return inside(indices,
                  fmt::format("select({} >= {}, {}, 1)", axes_.back(), back, element(tensor, indices)));
  }

  /// Over an axis of the step before.
  std::string product(const std::string& tensor) {
    const int d = axis_from(time_ + 1);
    Indices indices = axes_;
    indices[time_] = earlier(time_, 1);
    indices[d] = "k";
    const std::string weight =
        dice_.one_in(2) ? element("W", {"k", axes_[d]}) : element("W", {axes_[d], "k"});
    std::string range = fmt::format("k < {}", extents_[d]);
    if (extents_[d] > 8 && dice_.one_in(3))
      range = fmt::format("P[{0}] % 5 <= k < P[{0}] % 5 + P[{0} + 1] % 5 <= {1}", axes_[d], extents_[d]);
    return inside(indices,
                  fmt::format("{}({}) {} * {}", range.front() == 'k' ? dice_.pick({"sum", "max"}) : "sum",
                              range, element(tensor, indices), weight));
  }

  /// Over the earlier points of one axis, or of two at once as a factorisation does.
  std::string triangle(const std::string& tensor) {
    const int d = dice_.one_in(2) ? time_ : std::min(time_ + 1, rank_ - 1);
    const auto before = [&](int along) {
      return is_backward_[along] ? fmt::format("{} < k < {}", axes_[along], extents_[along])
                                 : "k < " + axes_[along];
    };
    Indices row = axes_;
    row[d] = "k";
    std::string other = element("W", {axes_[d], "k"});
    if (d > time_ && dice_.one_in(2)) {
      Indices column = axes_;
      column[time_] = "k";
      const std::string is_done =
          fmt::format("k {} {} && k < {}", is_backward_[time_] ? ">" : "<", axes_[time_], extents_[time_]);
      return fmt::format("(sum({}) select({}, {} * {}, 0))", before(d), is_done, element(tensor, row),
                         element(tensor, column));
    }
    return fmt::format("(sum({}) {} * {})", before(d), element(tensor, row), other);
  }

  /// Returns the name of its last stage.
  std::string system(const std::string& prefix, const std::string& source) {
    time_ = dice_.one_in(2) ? 0 : axis_from(0);
    is_pointwise_ = dice_.one_in(3);
    is_backward_.clear();
    for (int d = 0; d < rank_; ++d) is_backward_.push_back(dice_.one_in(4));
    const int members = dice_.pick({1, 1, 1, 2, 3});
    const auto name = [&](int64_t member) { return fmt::format("{}{}", prefix, member); };
    for (int member = 0; member < members; ++member) {
      Indices terms{member == 0 ? source : element(name(member - 1), axes_)};
      for (int64_t n = dice_.between(member == 0 ? 1 : 0, 2); n > 0; --n) {
        const std::string read =
            name(terms.size() == 1 && member == 0 ? members - 1 : dice_.between(0, members - 1));
        const int64_t kind = dice_.between(0, 7);
        terms.push_back(kind == 0 && time_ + 1 < rank_   ? product(read)
                        : kind == 2 && time_ + 1 < rank_ ? shifted(read)
                        : kind == 1                      ? triangle(read)
                                                         : neighbour(read, true));
      }
      // Clamping alone would soon leave every value at a limit, where a wrong one goes unseen.
      std::string value = fmt::format("{}(i32({}) % 7 - 3)", type_, fmt::join(terms, " - "));
      const int d = axis_from(0);
      if (dice_.one_in(4))
        value =
            fmt::format("select({0} == 0 || {0} == {1}, {2}, {3})", axes_[d], extents_[d] - 1, source, value);
      if (dice_.one_in(6) && d != time_) {
        Indices before = axes_;
        before[time_] = earlier(time_, 1);
        value = fmt::format("select({0} < 0 || {0} >= {1}, {2}, select({3} < {4}, {5}, {6}))", before[time_],
                            extents_[time_], source, axes_[d], axes_[time_], element(name(member), before),
                            value);
      }
      text_ +=
          fmt::format("{}{}: {} = {}\n", dice_.one_in(8) ? "output " : "", head(name(member)), type_, value);
    }
    return name(members - 1);
  }

  void finish(const std::string& last) {
    Indices indices = axes_;
    const int d = axis_from(0);
    switch (dice_.between(0, 5)) {
      case 0:
      case 1:
        indices[time_] = std::to_string(is_backward_[time_] ? 0 : extents_[time_] - 1);
        text_ += fmt::format("output {} = {}\n", head("R", time_), element(last, indices));
        return;
      case 2:
        indices[d] = "k";
        text_ +=
            fmt::format("output {} = sum(k < {}) {}\n", head("R", d), extents_[d], element(last, indices));
        return;
      case 3:
        indices[d] = dice_.one_in(2) ? earlier(d, dice_.pick({-1, 1}))
                                     : fmt::format("{} - {}", extents_[d] - 1, axes_[d]);
        break;
      default: break;
    }
    text_ += fmt::format("output {} = {} + {}\n", head("R"), inside(indices, element(last, indices)),
                         element("X", axes_));
  }

  Dice& dice_;
  std::string type_;
  int rank_ = 0;
  std::vector<int> extents_;
  Indices axes_;
  std::string text_;
  // Of the system that is being drawn.
  int time_ = 0;
  bool is_pointwise_ = false;
  std::vector<bool> is_backward_;
};

}  // namespace

std::string random_recurrence(Dice& dice) { return RecurrenceGenerator(dice).generate(); }

}  // namespace lw::testing
