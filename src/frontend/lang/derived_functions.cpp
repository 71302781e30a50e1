#include "frontend/lang/derived_functions.h"

#include "support/base/error.h"

namespace lw::lang {
namespace {

Term real(const char* text) { return Term::literal(text, true); }

Term logarithm(const Term& x, const char* base) {
  // In f32 the quotient would miss the whole numbers that powers of the base should give.
  if (x.is(DType::F32)) return Term::cast(DType::F32, logarithm(Term::cast(DType::F64, x), base));
  return Term::apply(Op::Div, {Term::apply(Op::Log, {x}), Term::apply(Op::Log, {real(base)})});
}

}  // namespace

Term derived_function(std::string_view name, const Term& x) {
  if (!x.is_open() && !x.is(DType::F16) && !x.is(DType::BF16) && !x.is(DType::F32) && !x.is(DType::F64)) {
    fail("{} needs floats, not {}", name, name_of(x.close().type()));
  }
  if (name == "sigmoid") {
    const Term decay = Term::apply(Op::Exp, {Term::apply(Op::Neg, {x})});
    return Term::apply(Op::Div, {real("1"), Term::apply(Op::Add, {real("1"), decay})});
  }
  if (name == "rsqrt") return Term::apply(Op::Div, {real("1"), Term::apply(Op::Sqrt, {x})});
  if (name == "exp2") return Term::apply(Op::Pow, {real("2"), x});
  if (name == "log2") return logarithm(x, "2");
  if (name == "log10") return logarithm(x, "10");

  invariant(name == "tan", "every derived function has a definition");
  return Term::apply(Op::Div, {Term::apply(Op::Sin, {x}), Term::apply(Op::Cos, {x})});
}

Term clamped(const Term& x, const Term& least, const Term& most) {
  return Term::apply(Op::Min, {Term::apply(Op::Max, {x, least}), most});
}

}  // namespace lw::lang
