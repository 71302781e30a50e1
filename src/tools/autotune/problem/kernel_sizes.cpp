#include "tools/autotune/problem/kernel_sizes.h"

#include <algorithm>
#include <array>

#include "support/base/arithmetic.h"
#include "support/space/expression/formula.h"
#include "tools/autotune/problem/configuration_space.h"

namespace loopwright::autotune {
namespace {

using std::int64_t;
using Kind = lw::space::Expression::Kind;

constexpr std::array<std::string_view, 3> kAxes{"X", "Y", "Z"};
constexpr int64_t kMostListedValues = 1 << 16;
constexpr double kMostSize = 0x1p48;

/// Where a list belongs, as in `ProblemSize[0]` or `max(filter_width)`, a name stands for all its values.
void expand_lists(lw::space::Expression& expression, const Field& section, const Space& space) {
  for (lw::space::Expression& operand : expression.operands) expand_lists(operand, section, space);
  const bool takes_list =
      expression.kind == Kind::Subscript ||
      (expression.operands.size() == 1 && (expression.name == "max" || expression.name == "min"));
  if (!takes_list || expression.operands[0].kind != Kind::Name) return;
  const std::string& name = expression.operands[0].name;
  lw::space::Expression list{Kind::List};
  const auto parameter = std::ranges::find(space.parameters(), name, &Parameter::name);
  if (parameter != space.parameters().end()) {
    const Range& values = parameter->values;
    if (values.size() > kMostListedValues)
      lw::fail("{} has more than {} values to list", name, kMostListedValues);
    for (int64_t i = 0; i < values.size(); ++i) list.operands.push_back({.literal = values[i]});
  } else if (name == "ProblemSize" && section[name]) {
    for (const Field& extent : section[name].items()) list.operands.push_back(read_expression(extent));
  } else {
    return;
  }
  expression.operands[0] = std::move(list);
}

/// A positive integer that may depend on the parameters. A fraction is cut off.
class SizeFormula {
 public:
  SizeFormula(const Field& field, const Field& section, const Space& space)
      : field_(field), expression_(field ? read_expression(field) : lw::space::Expression{.literal = 1}) {
    std::vector<std::string> names;
    for (const Parameter& parameter : space.parameters()) names.push_back(parameter.name);
    field.located([&] {
      expand_lists(expression_, section, space);
      formula_ = std::make_shared<lw::space::Formula>(expression_, names);
    });
  }

  [[nodiscard]] std::vector<std::string> names() const { return lw::space::names_in(expression_); }

  /// It may be 0 or less, which is for the caller to judge.
  int64_t operator()(std::span<const Value> values) const {
    return field_.located([&] {
      const double size = formula_->value(values).value_or(0).number();
      if (!(size <= kMostSize)) lw::fail("the size {} is too large", size);
      return static_cast<int64_t>(std::max(size, 0.0));
    });
  }

 private:
  Field field_;
  lw::space::Expression expression_;
  std::shared_ptr<const lw::space::Formula> formula_;
};

/// One dimension of a launch.
struct Axis {
  [[nodiscard]] int64_t outer(std::span<const Value> values, Language language) const {
    const int64_t group = local(values);
    int64_t count = total(values);
    const auto divide = [&](int64_t by) { count = by > 0 ? lw::ceil_div(count, by) : 0; };
    for (const SizeFormula& divisor : divisors) divide(divisor(values));
    if (counts_items && language == Language::Cuda) divide(group);
    if (!counts_items && language == Language::OpenCL && __builtin_mul_overflow(count, group, &count))
      return 0;
    return count;
  }

  SizeFormula local;
  SizeFormula total;
  std::vector<SizeFormula> divisors;
  /// Whether the total, once divided, is of work-items rather than of groups.
  bool counts_items = false;
};

}  // namespace

void read_launch_sizes(const Field& section, const Space& space, DeviceKernel& kernel) {
  const auto formula = [&](const Field& field) { return SizeFormula(field, section, space); };
  const auto divisors_of = [&](std::string_view axis) {
    return section[fmt::format("GridDiv{}", axis)].items();
  };
  const std::vector<Field> problem = section["ProblemSize"].items();
  const bool divides_problem =
      !problem.empty() && (!section["GlobalSize"] || std::ranges::any_of(kAxes, [&](std::string_view axis) {
        return !divisors_of(axis).empty();
      }));
  if (!section["LocalSize"]["X"]) section.fail("LocalSize.X is missing");
  if (!divides_problem && !section["GlobalSize"]["X"]) section.fail("GlobalSize.X is missing");
  const Field type = section["GlobalSizeType"];
  const bool counts_items =
      type ? type.choice({"OpenCL", "CUDA", "Vulkan"}) == "OpenCL" : kernel.language == Language::OpenCL;

  std::vector<Axis> axes;
  for (const std::string_view name : kAxes) {
    const SizeFormula local = formula(section["LocalSize"][name]);
    if (!divides_problem) {
      axes.push_back({local, formula(section["GlobalSize"][name]), {}, counts_items});
      continue;
    }
    Axis axis{local, formula(axes.size() < problem.size() ? problem[axes.size()] : Field())};
    for (const Field& divisor : divisors_of(name)) axis.divisors.push_back(formula(divisor));
    if (axis.divisors.empty()) axis.divisors.push_back(local);
    axes.push_back(std::move(axis));
  }

  kernel.inner = [axes](const Configuration& configuration) {
    const std::vector<Value> values = configuration.values();
    return DeviceKernel::Extent{axes[0].local(values), axes[1].local(values), axes[2].local(values)};
  };
  kernel.outer = [axes, language = kernel.language](const Configuration& configuration) {
    const std::vector<Value> values = configuration.values();
    return DeviceKernel::Extent{axes[0].outer(values, language), axes[1].outer(values, language),
                                axes[2].outer(values, language)};
  };
}

int64_t read_fixed_size(const Field& size, const Field& section, const Space& space) {
  if (!size) size.fail("this argument needs a Size");
  const SizeFormula formula(size, section, space);
  const std::vector<std::string> used = formula.names();
  std::vector<Value> values;
  for (const auto& [name, range] : space.parameters()) {
    if (range.size() > 1 && std::ranges::count(used, name) > 0) {
      size.fail("a size cannot change with the parameter {0}; max({0}) is its largest value", name);
    }
    values.push_back(range[0]);
  }
  const int64_t count = formula(values);
  if (count < 1) size.fail("a size must be at least 1");
  return count;
}

}  // namespace loopwright::autotune
