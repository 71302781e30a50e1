#include "frontend/onnx/operators/gate_functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace lw::importer {
namespace {

using ops::like;

/// A list of parameters, from which each function that has one takes the next.
class Parameters {
 public:
  Parameters(NodeReader& node, std::string_view name)
      : values_(node.attribute<std::vector<float>>(name).value_or(std::vector<float>())) {}

  double next(double otherwise) { return taken_ < values_.size() ? values_[taken_++] : otherwise; }

 private:
  std::vector<float> values_;
  size_t taken_ = 0;
};

GateFunction function_named(const std::string& spelling, Parameters& alphas, Parameters& betas) {
  std::string name = spelling;
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const auto tanh = [](const Expr& x) { return Expr::make(Op::Tanh, {x}); };
  if (name == "sigmoid") return ops::sigmoid;
  if (name == "tanh") return tanh;
  if (name == "softplus") return ops::softplus;
  if (name == "relu") return [](const Expr& x) { return maximum(x, like(x, 0)); };
  if (name == "softsign") return [](const Expr& x) { return x / (like(x, 1) + Expr::make(Op::Abs, {x})); };
  if (name == "leakyrelu")
    return
        [alpha = alphas.next(0.01)](const Expr& x) { return select(x < like(x, 0), x * like(x, alpha), x); };
  if (name == "thresholdedrelu")
    return [alpha = alphas.next(1)](const Expr& x) { return select(x >= like(x, alpha), x, like(x, 0)); };
  if (name == "elu")
    return [alpha = alphas.next(1)](const Expr& x) {
      return select(x < like(x, 0), like(x, alpha) * ops::expm1(x), x);
    };
  if (name == "hardsigmoid")
    return [alpha = alphas.next(0.2), beta = betas.next(0.5)](const Expr& x) {
      return ops::hard_sigmoid(x, alpha, beta);
    };
  if (name == "affine")
    return [alpha = alphas.next(1), beta = betas.next(0)](const Expr& x) {
      return like(x, alpha) * x + like(x, beta);
    };
  if (name == "scaledtanh")
    return [tanh, alpha = alphas.next(1), beta = betas.next(1)](const Expr& x) {
      return like(x, alpha) * tanh(like(x, beta) * x);
    };
  fail("the activation {:?} is not supported", spelling);
}

}  // namespace

std::vector<GateFunction> read_gate_functions(NodeReader& node, const std::vector<std::string>& usual,
                                              size_t directions) {
  const std::vector<std::string> names =
      node.attribute<std::vector<std::string>>("activations").value_or(ops::joined(usual, usual));
  const size_t count = usual.size() * directions;
  // RNN's default lists two even for one direction.
  if (names.size() != count && names.size() != 2 * usual.size())
    fail("it needs {} activations, not {}", count, names.size());
  Parameters alphas(node, "activation_alpha");
  Parameters betas(node, "activation_beta");
  std::vector<GateFunction> functions;
  while (functions.size() < count)
    functions.push_back(function_named(names[functions.size()], alphas, betas));
  return functions;
}

}  // namespace lw::importer
