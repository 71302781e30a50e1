#include "loopwright/decoder.h"

#include <algorithm>
#include <cstring>
#include "session/engine/session_compiler.h"
#include "session/engine/shape_cache.h"
#include "session/model/decoder_file.h"
#include "support/base/caller_limit.h"
#include "support/base/error.h"
#include "support/base/interrupt.h"
#include "support/base/trim_memory.h"

namespace loopwright {

struct Decoder::State {
  struct Code {
    lw::model::ShapeKey example;
    std::unique_ptr<lw::engine::SharedExecutable> executable;
  };

  State(const lw::model::DecoderFile& file, lw::engine::SessionCompiler& compiler)
      : context(file.context), most_at_once(file.most_at_once), cache(reserved(file.model->inputs().back())) {
    std::vector<lw::model::ModelPlan> plans;
    for (auto& [example, plan] : file.plans()) {
      codes.push_back({example});
      plans.push_back(std::move(plan));
    }
    for (auto code = codes.begin(); auto& executable : compiler.compile_all(std::move(plans)))
      (code++)->executable = std::make_unique<lw::engine::SharedExecutable>(std::move(executable));
    lw::trim_memory();
  }

  static Array reserved(const TensorInfo& input) {
    const std::int64_t elements = std::get<std::int64_t>(input.shape.front());
    return {input.type, {elements}, lw::reserve(elements * lw::size_of(input.type))};
  }

  [[nodiscard]] std::int64_t length() const { return cached + (waiting ? 1 : 0); }

  /// Runs some tokens after `past` others: one by one, if the model takes them no other way.
  Array run(std::span<const std::int64_t> some, std::int64_t past) {
    const Array tokens(DType::I64, {std::ssize(some)});
    std::memcpy(tokens.data(), some.data(), some.size_bytes());
    const Array marker(DType::U8, {past, 0});
    const std::array<const Array*, 3> inputs{&tokens, &marker, &cache};
    const lw::model::ShapeKey key = lw::model::key_of(inputs, {});
    for (const auto& [example, code] : codes) {
      const std::optional<lw::model::ShapeRange>& range = code->executable()->source.range;
      if (const std::optional<Shape> slots = range ? range->slots_for(key) : std::nullopt)
        return code->run(inputs, *slots).front();
      if (example == key) return code->run(inputs).front();
    }
    if (some.size() == 1) lw::fail("the model does not allow a token after {} others", past);
    for (const std::int64_t& token : some.first(some.size() - 1)) run({&token, 1}, past++);
    return run(some.last(1), past);
  }

  Array step(std::span<const std::int64_t> given) {
    if (given.empty() && !waiting) lw::fail("a step needs at least one token");
    if (std::ssize(given) > context - length())
      lw::fail("{} tokens after {} would pass the limit of {}, which is the decoder's context", given.size(),
               length(), context);
    // The model itself might give zeros for one, or count it from the end.
    for (const std::int64_t token : given) {
      if (token < 0 || token >= vocabulary())
        lw::fail("there is no token {}; the model has {}", token, vocabulary());
    }
    std::vector<std::int64_t> all(waiting ? 1 : 0, waiting.value_or(0));
    all.insert(all.end(), given.begin(), given.end());
    for (std::span<const std::int64_t> left = all;; lw::poll_interrupts()) {
      const size_t count = std::min<size_t>(left.size(), most_at_once);
      Array logits = run(left.first(count), cached + std::ssize(all) - std::ssize(left));
      left = left.subspan(count);
      if (!left.empty()) continue;
      cached += std::ssize(all);
      waiting.reset();
      return logits;
    }
  }

  [[nodiscard]] std::int64_t vocabulary() const {
    return codes.front().executable->executable()->source.outputs.front().shape.front();
  }

  std::int64_t context;
  std::int64_t most_at_once;
  std::vector<Code> codes;
  Array cache;
  lw::CallerLimit callers{1};
  /// The tokens whose keys and values are in the cache.
  std::int64_t cached = 0;
  /// The last token that was generated. It is run with the next ones, since nobody has asked for its logits
  /// yet.
  std::optional<std::int64_t> waiting;
};

Decoder::Decoder(const std::filesystem::path& path, const Options& options, std::int64_t context)
    : state_(lw::model::compiling(options.target, [&] {
        const lw::model::DecoderFile file = lw::model::open_decoder(path, options, context);
        lw::engine::SessionCompiler compiler(options);
        return std::make_unique<State>(file, compiler);
      })) {}

Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

Array Decoder::step(std::span<const std::int64_t> tokens) {
  const lw::CallerLimit::Place turn(state_->callers);
  return state_->step(tokens);
}

std::vector<std::int64_t> Decoder::generate(std::span<const std::int64_t> tokens, std::int64_t max_tokens,
                                            std::span<const std::int64_t> stop) {
  if (max_tokens < 0) lw::fail("cannot generate {} tokens", max_tokens);
  const lw::CallerLimit::Place turn(state_->callers);
  std::vector<std::int64_t> generated;
  for (Array logits = state_->step(tokens);
       std::ssize(generated) < max_tokens && state_->length() < state_->context; logits = state_->step({})) {
    const std::span scores(logits.data<float>(), logits.size());
    state_->waiting = generated.emplace_back(std::ranges::max_element(scores) - scores.begin());
    if (std::ssize(generated) == max_tokens || std::ranges::count(stop, generated.back()) > 0) break;
    lw::poll_interrupts();
  }
  return generated;
}

void Decoder::reset() {
  const lw::CallerLimit::Place turn(state_->callers);
  state_->cached = 0;
  state_->waiting.reset();
}

std::int64_t Decoder::length() const {
  const lw::CallerLimit::Place turn(state_->callers);
  return state_->length();
}

std::int64_t Decoder::context() const { return state_->context; }

}  // namespace loopwright
