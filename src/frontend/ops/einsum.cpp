#include "frontend/ops/einsum.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "support/base/error.h"

namespace lw::ops {
namespace {

using Labels = Einsum::Labels;

constexpr size_t kMaxOperands = 64;
constexpr std::string_view kEllipsis = "...";

bool has(const Labels& labels, const std::string& label) { return std::ranges::count(labels, label) > 0; }

/// The subscripts of one operand, or of the output.
struct Subscripts {
  explicit Subscripts(std::string_view text) {
    while (!text.empty()) {
      const char next = text.front();
      if (text.starts_with(kEllipsis)) {
        if (ellipsis) fail("einsum: an operand or the output has more than one '...'");
        ellipsis = letters.size();
        text.remove_prefix(kEllipsis.size());
        continue;
      }
      if ((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z')) {
        letters.emplace_back(1, next);
      } else if (next != ' ') {
        fail("einsum: subscripts are letters or '...', and cannot go on with {:?}", text);
      }
      text.remove_prefix(1);
    }
  }

  [[nodiscard]] Labels labels(size_t ellipsis_rank) const {
    Labels all = letters;
    const auto place = static_cast<std::ptrdiff_t>(ellipsis.value_or(0));
    for (size_t d = 0; d < ellipsis_rank; ++d) all.insert(all.begin() + place, fmt::format("e{}", d));
    return all;
  }

  Labels letters;
  /// How many letters come before it.
  std::optional<size_t> ellipsis;
};

std::vector<Subscripts> parse_operands(std::string_view text) {
  std::vector<Subscripts> all;
  while (true) {
    const size_t comma = text.find(',');
    all.emplace_back(text.substr(0, comma));
    if (comma == std::string_view::npos) return all;
    text.remove_prefix(comma + 1);
  }
}

/// Subscripts matched with shapes.
class Equation {
 public:
  Equation(std::string_view text, const std::vector<Shape>& operands) {
    const size_t arrow = text.find("->");
    const std::vector<Subscripts> terms = parse_operands(text.substr(0, arrow));
    if (terms.size() != operands.size()) {
      fail("einsum: the subscripts are for {} operands, not {}", terms.size(), operands.size());
    }
    if (operands.size() > kMaxOperands) fail("einsum: more operands than the limit of {}", kMaxOperands);
    for (size_t i = 0; i < terms.size(); ++i) add_input(terms[i], operands[i]);
    output = arrow == std::string_view::npos ? implicit_output()
                                             : explicit_output(Subscripts(text.substr(arrow + 2)));
  }

  std::vector<Labels> inputs;
  Labels output;
  std::map<std::string, int64_t> extents;

 private:
  void add_input(const Subscripts& term, const Shape& shape) {
    const size_t named = term.letters.size();
    if (term.ellipsis ? shape.size() < named : shape.size() != named) {
      fail("einsum: operand {} has the shape {}, but {} subscripts", inputs.size(), shape_text(shape), named);
    }
    ellipsis_rank_ = std::max(ellipsis_rank_, shape.size() - named);
    for (const std::string& letter : term.letters) ++uses_[letter];

    Labels labels = term.labels(shape.size() - named);
    std::map<std::string, int64_t> own;
    for (size_t d = 0; d < shape.size(); ++d) {
      if (own.try_emplace(labels[d], shape[d]).first->second != shape[d]) {
        fail("einsum: operand {} repeats {} with the extents {} and {}", inputs.size(), labels[d],
             own.at(labels[d]), shape[d]);
      }
      int64_t& extent = extents.try_emplace(labels[d], 1).first->second;
      if (extent == 1) extent = shape[d];
      if (shape[d] != 1 && shape[d] != extent) {
        fail("einsum: {} has the extent {} in operand {}, but {} in an earlier one",
             uses_.contains(labels[d]) ? labels[d] : "an axis of '...'", shape[d], inputs.size(), extent);
      }
    }
    inputs.push_back(std::move(labels));
  }

  [[nodiscard]] Labels implicit_output() const {
    Labels labels = Subscripts(kEllipsis).labels(ellipsis_rank_);
    for (const auto& [letter, uses] : uses_) {
      if (uses == 1) labels.push_back(letter);
    }
    return labels;
  }

  [[nodiscard]] Labels explicit_output(const Subscripts& term) const {
    for (const std::string& letter : term.letters) {
      if (!uses_.contains(letter)) fail("einsum: the output has {}, which no operand has", letter);
      if (std::ranges::count(term.letters, letter) > 1) fail("einsum: the output repeats {}", letter);
    }
    if (ellipsis_rank_ > 0 && !term.ellipsis) fail("einsum: the output needs '...', as an operand has it");
    return term.labels(ellipsis_rank_);
  }

  std::map<std::string, int> uses_;
  size_t ellipsis_rank_ = 0;
};

/// Chooses the steps, each of which replaces one or two factors of the product by their contraction.
class Planner {
 public:
  Planner(const Equation& equation, const std::vector<Shape>& operands, Einsum& plan)
      : equation_(equation), plan_(plan) {
    for (size_t i = 0; i < operands.size(); ++i) add_input(equation.inputs[i], operands[i]);
  }

  void run() {
    if (factors_.size() > 1) sum_private_axes();
    while (factors_.size() > 2) {
      const Group pair = best_pair();
      contract(pair, needed_later(pair));
    }
    contract(dimensions(0, factors_.size()), equation_.output);
  }

 private:
  struct Factor {
    /// Into `Einsum::indices`.
    size_t position;
    /// The axes that it varies along, once each.
    Labels labels;
  };
  /// Positions in `factors_`, in rising order.
  using Group = std::vector<size_t>;

  void add_input(Labels indices, const Shape& shape) {
    Factor& factor = factors_.emplace_back(Factor{plan_.indices.size()});
    for (size_t d = 0; d < indices.size(); ++d) {
      if (shape[d] != equation_.extents.at(indices[d])) {
        indices[d] = std::string("0");  // Assigning the literal draws a false warning from g++ 12.
      } else if (!has(factor.labels, indices[d])) {
        factor.labels.push_back(indices[d]);
      }
    }
    plan_.indices.push_back(std::move(indices));
  }

  /// An axis of a single factor is summed before anything multiplies it.
  void sum_private_axes() {
    for (size_t i = 0; i < factors_.size(); ++i) {
      if (size(needed_later({i})) < size(factors_[i].labels)) contract({i}, needed_later({i}));
    }
  }

  /// Greedy: the pair that shrinks the data most, and then the one with the least work.
  [[nodiscard]] Group best_pair() const {
    Group best;
    std::pair<double, double> least;
    for (size_t a = 0; a < factors_.size(); ++a) {
      for (size_t b = a + 1; b < factors_.size(); ++b) {
        const double growth =
            size(needed_later({a, b})) - size(factors_[a].labels) - size(factors_[b].labels);
        const std::pair cost{growth, size(labels_of({a, b}))};
        if (!best.empty() && cost >= least) continue;
        best = {a, b};
        least = cost;
      }
    }
    return best;
  }

  void contract(const Group& group, const Labels& kept) {
    Einsum::Step& step = plan_.steps.emplace_back(Einsum::Step{.summed = labels_of(group)});
    std::erase_if(step.summed, [&](const std::string& label) { return has(kept, label); });
    for (const size_t member : group) step.factors.push_back(factors_[member].position);
    factors_[group.front()] = {plan_.indices.size(), kept};
    plan_.indices.push_back(kept);
    if (group.size() > 1) factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(group.back()));
  }

  [[nodiscard]] Labels labels_of(const Group& group) const {
    Labels labels;
    for (const size_t member : group) {
      for (const std::string& label : factors_[member].labels) {
        if (!has(labels, label)) labels.push_back(label);
      }
    }
    return labels;
  }

  /// The group's axes that the output or another factor has.
  [[nodiscard]] Labels needed_later(const Group& group) const {
    Labels labels = labels_of(group);
    std::erase_if(labels, [&](const std::string& label) {
      for (size_t i = 0; i < factors_.size(); ++i) {
        if (std::ranges::count(group, i) == 0 && has(factors_[i].labels, label)) return false;
      }
      return !has(equation_.output, label);
    });
    return labels;
  }

  [[nodiscard]] double size(const Labels& labels) const {
    double elements = 1;
    for (const std::string& label : labels) elements *= static_cast<double>(equation_.extents.at(label));
    return elements;
  }

  const Equation& equation_;
  Einsum& plan_;
  std::vector<Factor> factors_;
};

}  // namespace

Einsum::Einsum(std::string_view subscripts, const std::vector<Shape>& operands) {
  const Equation equation(subscripts, operands);
  extents = equation.extents;
  Planner(equation, operands, *this).run();
}

Computation Einsum::computation(size_t step, const std::vector<TensorType>& factors) const {
  const auto axes_named = [&](const Labels& labels) {
    std::vector<Axis> axes;
    for (const std::string& label : labels) axes.push_back({label, extents.at(label)});
    return axes;
  };
  Computation result;
  std::vector<Expr> elements;
  for (const size_t factor : steps[step].factors) {
    std::vector<Expr> point;
    for (const std::string& label : indices[factor])
      point.push_back(label == "0" ? Expr(0) : Expr::var(label));
    elements.push_back(add_operand(result, factors[elements.size()])(std::move(point)));
  }
  add_fold(result, "y", axes_named(indices[indices.size() - steps.size() + step]), Op::Add,
           axes_named(steps[step].summed), elements.size() == 1 ? elements[0] : elements[0] * elements[1]);
  return result;
}

}  // namespace lw::ops
