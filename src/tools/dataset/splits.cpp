#include "tools/dataset/splits.h"

#include <algorithm>
#include <array>

#include "support/base/stable_hash.h"
#include "tuner/records/record.h"

namespace lw::dataset {
namespace {

struct HeldOutNetwork {
  std::string_view name;
  int64_t size;
};

/// TenSet's.
constexpr auto kHeldOut = std::to_array<HeldOutNetwork>(
    {{"resnet50", 224}, {"mobilenet-v2", 224}, {"resnext50", 224}, {"bert-tiny", 128}, {"bert-base", 128}});
/// A model whose name starts with this is held out too, at all its sizes.
constexpr std::string_view kHeldOutPrefix = "held-out-";
constexpr int kTasksPerValidationTask = 8;

/// Its first variant, wherever the tensors lie.
std::string what_it_computes(const ListedTask& task) {
  std::string text = task.variants.front();
  for (size_t start = 0; (start = text.find(" strides [", start)) != std::string::npos;)
    text.erase(start, std::min(text.find(']', start), text.size()) - start + 1);
  return text;
}

Split split_by_hash(const std::string& computation) {
  const int hash = std::stoi(stable_hash(stable_hash(computation)).substr(8, 6), nullptr, 16);
  return hash % kTasksPerValidationTask == 0 ? Split::Validation : Split::Training;
}

}  // namespace

bool is_scored(const Use& use) {
  if (use.network.starts_with(kHeldOutPrefix)) return true;
  const auto* network = std::ranges::find(kHeldOut, use.network, &HeldOutNetwork::name);
  const auto is = [&](const std::string& dim, int64_t size) {
    return !use.dims.contains(dim) || use.dims.at(dim) == size;
  };
  return network != kHeldOut.end() && is("batch", 1) && is("size", network->size);
}

std::map<std::string, Split> splits_of(const Dataset& dataset) {
  const auto is_held_out = [](const Use& use) {
    return is_scored(use) || std::ranges::count(kHeldOut, use.network, &HeldOutNetwork::name) > 0;
  };
  std::map<std::string, bool> withheld;
  for (const auto& [key, task] : dataset.tasks)
    withheld[what_it_computes(task)] |= std::ranges::any_of(task.uses, is_held_out);
  std::map<std::string, Split> splits;
  for (const auto& [key, task] : dataset.tasks) {
    const std::string computation = what_it_computes(task);
    if (withheld.at(computation)) {
      splits[key] = std::ranges::any_of(task.uses, is_scored) ? Split::HeldOut : Split::Unused;
    } else {
      splits[key] = split_by_hash(computation);
    }
  }
  return splits;
}

}  // namespace lw::dataset
