#include "session/model/stored_precision.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ranges>

#include "compiler/target/gpu_target.h"
#include "support/base/error.h"

namespace lw::model {
namespace {

/// Threads and caps hardly change which formats are fast, so they are no part of it.
std::string target_key(const Options& options) { return find_any_target(options.target, 1).key(); }

}  // namespace

void check_tolerance(const Options& options) {
  if (!options.tolerance) return;
  if (!std::isfinite(*options.tolerance) || *options.tolerance <= 0)
    fail("a tolerance is a positive relative error such as 0.01, not {}", *options.tolerance);
  if (options.precision != "f32")
    fail("give a precision or a tolerance, not both: within a tolerance, the tuner tries bf16 itself");
}

void store_precision(records::RecordStore& store, const importer::OnnxModel& model, const Options& options,
                     loopwright::TunedPrecision precision) {
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  store.add({}, std::array{records::NetworkRecord{model.fingerprint(), target_key(options),
                                                  now.time_since_epoch().count(), std::move(precision)}});
}

std::optional<loopwright::TunedPrecision> stored_precision(const importer::OnnxModel& model,
                                                           const Options& options) {
  if (!options.tolerance || names_gpu(options.target)) return std::nullopt;
  std::vector<records::NetworkRecord> stored =
      records::RecordStore(options.db, records::RecordStore::Access::Consult).networks(model.fingerprint());
  std::ranges::stable_sort(stored, {}, &records::NetworkRecord::measured_at);
  // Tuning again for a tolerance, as with better samples, replaces the earlier result.
  std::map<double, loopwright::TunedPrecision> latest;
  for (records::NetworkRecord& record : stored) {
    if (record.target == target_key(options) && record.precision.tolerance <= *options.tolerance)
      latest[record.precision.tolerance] = record.precision;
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

}  // namespace lw::model
