#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "compiler/ir/printer.h"
#include "frontend/lang/parse.h"

namespace lw::lang {
namespace {

constexpr std::array kTypes{DType::Bool, DType::I8,  DType::I32, DType::I64,
                            DType::U64,  DType::F32, DType::F64};

bool allows(OpInfo::Domain domain, DType type) {
  switch (domain) {
    case OpInfo::Domain::Number: return type != DType::Bool;
    case OpInfo::Domain::Float: return is_float(type);
    case OpInfo::Domain::Integer: return is_integer(type);
    case OpInfo::Domain::Bool: return type == DType::Bool;
    default: return true;
  }
}

/// Draws well-typed expressions over the axis `i` and one tensor of each type, named after it.
class RandomExpressions {
 public:
  explicit RandomExpressions(unsigned seed) : random_(seed) {}

  DType type() { return kTypes.at(random_() % kTypes.size()); }

  Expr expression(DType result, int depth) {
    if (depth == 0 || random_() % 8 == 0) return leaf(result);
    if (random_() % 8 == 0) return Expr::cast(result, expression(type(), depth - 1));
    while (true) {
      const OpInfo& operation = operations()[random_() % operations().size()];
      const bool compares = operation.op >= Op::Eq && operation.op <= Op::Le;
      const DType operands = compares ? type() : result;
      if (!allows(operation.domain, operands) || (compares && result != DType::Bool)) continue;
      if (operation.op == Op::CheckIndex) {
        return Expr::load(name_of(result), result, {check_index(expression(DType::I64, depth - 1), 4)});
      }
      std::vector<Expr> args;
      if (operation.op == Op::Select) args.push_back(expression(DType::Bool, depth - 1));
      while (args.size() < operation.arity) args.push_back(expression(operands, depth - 1));
      return Expr::make(operation.op, std::move(args));
    }
  }

 private:
  Expr leaf(DType result) {
    const std::uint64_t bits = random_();
    switch (random_() % 4) {
      case 0: return Expr::load(name_of(result), result, {Expr::var("i")});
      case 1: return Expr::cast(result, Expr::var("i"));
      case 2: return Expr(Scalar::from_integer(result, static_cast<int64_t>(bits % 7) - 3));
      default: break;
    }
    if (!is_float(result)) return Expr(Scalar::from_integer(result, static_cast<int64_t>(bits)));
    const double real = result == DType::F32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                             : std::bit_cast<double>(bits);
    return std::isnan(real) ? Expr(Scalar::lowest(result)) : constant(result, real);
  }

  std::mt19937_64 random_;
};

TEST(RoundTrip, RandomExpressionsReadBackEqual) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    RandomExpressions random(seed);
    Computation computation;
    for (const DType type : kTypes) computation.add_input(name_of(type), type, {4});
    computation.add_map("R", {{"i", 4}}, random.expression(random.type(), 4), Role::Output);

    const std::string text = to_text(computation);
    ASSERT_TRUE(parse_computation(text).stages.back().values == computation.stages.back().values)
        << "seed " << seed << "\n"
        << text;
  }
}

}  // namespace
}  // namespace lw::lang
