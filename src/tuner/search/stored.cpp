#include "tuner/search/stored.h"

#include "compiler/ir/linear.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/traverse.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/variant_choice.h"
#include "frontend/lang/parse.h"
#include "support/base/error.h"
#include "support/base/stable_hash.h"
#include "tuner/records/withdrawal.h"
#include "tuner/search/template.h"

namespace lw::search {

bool has_readable_schedule(const records::Record& record) {
  try {
    lang::parse_schedule(record.schedule);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string migrated_text(const std::string& stored) {
  try {
    Computation computation = lang::parse_computation(stored);
    for (Stage& stage : computation.stages) {
      for (Expr& value : stage.values) {
        value = rewrite(value, [](const Expr& expr) {
          const bool is_sum = expr.op() == Op::Add || expr.op() == Op::Sub;
          return is_sum && expr.type() == DType::I64 ? Linear::of(expr).expr() : expr;
        });
      }
    }
    return to_text(computation);
  } catch (const Error&) {
    return stored;
  }
}

std::string recorded_text(const Task& task, const std::optional<Sketch>& sketch) {
  std::string text = to_text(task.variants.front());
  if (sketch) text += fmt::format("# template {}\n", stable_hash(to_text(*sketch)));
  return text;
}

records::RecordKey record_key(const Task& task, const Target& target, const std::optional<Sketch>& sketch) {
  return {
      .task = stable_hash(recorded_text(task, sketch)), .target = target.key(), .threads = target.threads};
}

std::string baseline_of(const Task& task, const Target& target, const std::optional<Sketch>& sketch) {
  return baseline_of(task.variants[sketch ? 0 : rules::default_variant(task, target)], target, sketch);
}

std::string baseline_of(const Computation& computation, const Target& target,
                        const std::optional<Sketch>& sketch) {
  const Schedule schedule = sketch ? sketch->fill(first_legal_point(computation, *sketch, target))
                                   : rules::default_schedule(computation, target);
  return stable_hash(fmt::format("{}schedule:\n{}", to_text(computation), to_text(schedule)));
}

std::optional<records::Record> best_record(const records::RecordStore& store, const Task& task,
                                           const Target& target, const std::optional<Sketch>& sketch) {
  const records::RecordKey key = record_key(task, target, sketch);
  // Deriving the default takes time, which an untuned task is spared.
  if (!store.has(key)) return std::nullopt;
  const std::string baseline = baseline_of(task, target, sketch);
  std::optional<records::Record> best = store.best(key, baseline);
  if (!best || has_readable_schedule(*best)) return best;
  // An unreadable record must not hide, for good, whatever later tuning finds.
  std::optional<records::Record> next;
  std::int64_t cursor = 0;
  for (const records::Record& record : records::after_withdrawals(store.since(key, cursor))) {
    if (record.status != records::Record::Status::Accepted || record.baseline != baseline) continue;
    if ((!next || record.gain >= next->gain) && has_readable_schedule(record)) next = record;
  }
  return next;
}

std::optional<StoredSchedule> stored_best(const records::RecordStore& store, const Task& task,
                                          const Target& target, const std::optional<Sketch>& sketch) {
  const std::optional<records::Record> best = best_record(store, task, target, sketch);
  if (!best) return std::nullopt;
  for (size_t variant = 0; variant < task.variants.size(); ++variant) {
    if (best->variant.empty() || best->variant == to_text(task.variants[variant])) {
      return StoredSchedule{variant, lang::parse_schedule(best->schedule)};
    }
  }
  return std::nullopt;
}

}  // namespace lw::search
