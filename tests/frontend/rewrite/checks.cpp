#include "frontend/rewrite/checks.h"

#include <random>

#include "compiler/codegen/kernel_check.h"
#include "compiler/ir/interpreter.h"
#include "compiler/ir/printer.h"
#include "frontend/lang/parse.h"
#include "frontend/rewrite/lowering/lowered_term.h"
#include "frontend/rewrite/lowering/symbolic_value.h"

namespace lw::rise {
namespace {

Datum random_datum(const Type& type, const SizeValues& sizes, std::mt19937& random) {
  if (!type.has_elements()) return {Scalar::from_integer(type.dtype(), static_cast<int>(random() % 7) - 3)};
  Datum array;
  array.items.resize(type.length().with(sizes).as_integer().value_or(0));
  for (Datum& item : array.items) item = random_datum(type.element(), sizes, random);
  return array;
}

std::map<Symbol, Datum> inputs_of(const Source& source) {
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  std::map<Symbol, Datum> inputs;
  for (const Declarations::Input& input : source.declarations.inputs)
    inputs[input.name] = random_datum(input.type, source.declarations.sizes, random);
  return inputs;
}

void flatten(const Datum& datum, std::span<const std::optional<int>> sides, std::vector<double>& numbers) {
  if (sides.empty()) return numbers.push_back(datum.number.real());
  if (const std::optional<int> side = sides.front())
    return flatten(datum.items[*side], sides.subspan(1), numbers);
  for (const Datum& item : datum.items) flatten(item, sides.subspan(1), numbers);
}

/// Each leaf's, in row-major order.
std::vector<double> numbers_of(const Datum& datum, const Type& type) {
  std::vector<double> numbers;
  for (const Leaf& leaf : leaves_of(type)) flatten(datum, leaf.sides, numbers);
  return numbers;
}

std::vector<double> outputs_of(const Computation& computation, const Source& source) {
  std::vector<Array> arrays;
  std::vector<void*> addresses;
  for (const Tensor& tensor : computation.arguments())
    addresses.push_back(arrays.emplace_back(tensor.type, tensor.shape).data());
  const std::vector<Declarations::Input>& inputs = source.declarations.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    int64_t offset = 0;
    for (const double number : numbers_of(inputs_of(source).at(inputs[i].name), inputs[i].type))
      Scalar::from_real(source.declarations.number, number).write(addresses[i], offset++);
  }
  lw::interpret(computation, addresses);
  std::vector<double> numbers;
  for (const Array& output : std::span(arrays).subspan(inputs.size())) {
    for (int64_t i = 0; i < output.size(); ++i)
      numbers.push_back(Scalar::read(output.type(), output.data(), i).real());
  }
  return numbers;
}

}  // namespace

Source program(std::string_view expression, std::string_view more) {
  return parse_source(
      fmt::format("size m = 4, n = 6, k = 12\ninput u: f32[n]\ninput v: f32[n]\ninput A: f32[m, k]\n"
                  "const B: f32[k, n]\ninput P: f32[m, n]\noutput Y = {}\n{}",
                  expression, more),
      "test");
}

Datum value_of(const Term& term, const Source& source) {
  return interpret(term, source.declarations.sizes, inputs_of(source));
}

::testing::AssertionResult lowers_right(const Term& term, const Source& source, bool compiles) {
  const KernelTexts texts = kernel_of(source, term, true);
  const lang::KernelSource kernel = lang::parse_kernel(texts.computation, "kernel", {}, texts.schedule);
  const std::string listing = to_text(term) + "\n" + texts.computation + texts.schedule;
  if (outputs_of(kernel.computation, source) != numbers_of(value_of(term, source), term.type()))
    return ::testing::AssertionFailure() << "the computation differs\n" << listing;
  if (!compiles || !kernel.schedule) return ::testing::AssertionSuccess();
  const autotune::Point first(kernel.schedule->space.parameters().size(), 0);
  return testing::matches_interpreter(kernel.computation, kernel.schedule->fill(first)) << "\n" << listing;
}

std::string loops_of(const Term& term, const Source& source) {
  std::vector<std::string> lines;
  for (const Nest& nest : LoweredTerm(term, source.declarations).nests()) lines.push_back(to_text(nest));
  return fmt::format("{}", fmt::join(lines, "; "));
}

}  // namespace lw::rise
