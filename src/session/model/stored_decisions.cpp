#include "session/model/stored_decisions.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ranges>

#include "compiler/target/gpu_target.h"
#include "support/base/error.h"
#include "support/base/stable_hash.h"

namespace lw::model {
namespace {

/// Threads and caps hardly change which formats are fast, so they are no part of it.
std::string target_key(const Options& options) { return find_any_target(options.target, 1).key(); }

int64_t microseconds_now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now())
      .time_since_epoch()
      .count();
}

}  // namespace

void check_tolerance(const Options& options) {
  if (!options.tolerance) return;
  if (!std::isfinite(*options.tolerance) || *options.tolerance <= 0 || *options.tolerance > 1)
    fail("a tolerance is a positive share of at most 1, such as 0.01 for 1%, not {}", *options.tolerance);
  if (options.precision != "f32")
    fail("give a precision or a tolerance, not both: within a tolerance, the tuner tries bf16 itself");
}

void store_precision(records::RecordStore& store, const importer::OnnxModel& model, const Options& options,
                     loopwright::TunedPrecision precision) {
  store.add({}, std::array{records::NetworkRecord{model.fingerprint(), target_key(options),
                                                  microseconds_now(), std::move(precision)}});
}

std::optional<loopwright::TunedPrecision> stored_precision(const importer::OnnxModel& model,
                                                           const Options& options) {
  if (!options.tolerance || names_gpu(options.target)) return std::nullopt;
  std::vector<records::NetworkRecord> stored =
      records::RecordStore(options.db, records::RecordStore::Access::Consult).networks(model.fingerprint());
  std::ranges::stable_sort(stored, {}, &records::NetworkRecord::measured_at);
  // Tuning again, as with better samples, replaces the earlier results that it could have used.
  std::map<double, loopwright::TunedPrecision> latest;
  for (const records::NetworkRecord& record : stored) {
    const double tolerance = record.precision.tolerance;
    if (record.target != target_key(options) || !record.conditions.empty() || tolerance > *options.tolerance)
      continue;
    latest.erase(latest.begin(), latest.upper_bound(tolerance));
    latest[tolerance] = record.precision;
  }
  if (latest.empty()) return std::nullopt;
  return std::ranges::max(latest | std::views::values, {}, &loopwright::TunedPrecision::speedup);
}

graph::LayerFormats formats_of(const loopwright::TunedPrecision& precision) {
  graph::LayerFormats formats;
  for (const loopwright::LayerPrecision& layer : precision.layers) {
    const auto* name = std::ranges::find(graph::kFormatNames, layer.format);
    if (name == graph::kFormatNames.end())
      fail("the database gives {:?} the unknown format {:?}: upgrade Loopwright, or tune again", layer.name,
           layer.format);
    const auto format = static_cast<graph::Format>(name - graph::kFormatNames.begin());
    if (format != graph::Format::F32) formats[layer.name] = {format, layer.least, layer.most};
  }
  return formats;
}

StoredExceptions::StoredExceptions(const importer::OnnxModel& model, const Options& options) {
  if (names_gpu(options.target) || options.max_scratch_bytes || options.max_code_bytes) return;
  outline_ = model.outline();
  target_ = target_key(options);
  options_ = fmt::format("{} threads, {}{}", find_any_target(options.target, options.threads).threads,
                         options.precision, options.variants ? "" : ", no variants");
  records_ = records::RecordStore(options.db, records::RecordStore::Access::Consult).networks(outline_);
  std::ranges::stable_sort(records_, std::greater(), &records::NetworkRecord::measured_at);
}

std::string StoredExceptions::conditions_of(const std::vector<Shape>& shapes,
                                            const graph::LayerFormats& formats) const {
  std::string text = options_;
  for (const Shape& shape : shapes) text += fmt::format(", [{}]", fmt::join(shape, " "));
  std::string layers;
  for (const auto& [name, layer] : formats) layers += fmt::format("{}: {}\n", name, name_of(layer.format));
  return formats.empty() ? text : fmt::format("{}, formats {}", text, stable_hash(layers));
}

std::optional<graph::Exceptions> StoredExceptions::find(const std::vector<Shape>& shapes,
                                                        const graph::LayerFormats& formats) const {
  const std::string conditions = conditions_of(shapes, formats);
  for (const records::NetworkRecord& record : records_) {
    if (record.target == target_ && record.conditions == conditions) return record.exceptions;
  }
  return std::nullopt;
}

void StoredExceptions::add(records::RecordStore& store, const std::vector<Shape>& shapes,
                           const graph::LayerFormats& formats, graph::Exceptions exceptions) const {
  store.add(
      {},
      std::array{records::NetworkRecord{
          outline_, target_, microseconds_now(), {}, conditions_of(shapes, formats), std::move(exceptions)}});
}

}  // namespace lw::model
