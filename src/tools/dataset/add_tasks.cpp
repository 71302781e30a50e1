#include <utility>

#include "base/error.h"
#include "base/helper_thread.h"
#include "dataset/files.h"
#include "ir/printer.h"
#include "loopwright/dataset.h"
#include "session/tuning_tasks.h"

namespace lw::dataset {
namespace {

constexpr size_t kMostCombinations = 1000;

std::vector<NamedSizes> combinations_of(const std::map<std::string, std::vector<int64_t>>& dims) {
  std::vector<NamedSizes> all(1);
  for (const auto& [name, sizes] : dims) {
    if (sizes.empty()) fail("the dimension {} has no size", name);
    if (all.size() * sizes.size() > kMostCombinations)
      fail("the sizes have more combinations than the limit of {}", kMostCombinations);
    for (const NamedSizes& others : std::exchange(all, {})) {
      for (const int64_t size : sizes) all.emplace_back(others).emplace(name, size);
    }
  }
  return all;
}

void add_plan(Dataset& dataset, const Plan& plan, Use use) {
  use.weight_bytes = weight_bytes(plan);
  for (const auto& [task, name, calls] : plan.tasks) {
    use.calls = calls;
    ListedTask listed{.name = name, .flops = task.variants.front().flops(), .uses = {use}};
    for (const Computation& variant : task.variants) listed.variants.push_back(to_text(variant));
    dataset.add(std::move(listed));
  }
}

}  // namespace
}  // namespace lw::dataset

std::int64_t loopwright::dataset::add_tasks(const std::filesystem::path& folder,
                                            const std::filesystem::path& model,
                                            const std::map<std::string, std::vector<std::int64_t>>& dims) {
  using namespace lw::dataset;
  Dataset found;
  for (const lw::NamedSizes& sizes : combinations_of(dims)) {
    const Options options{.dims = sizes};
    lw::with_enough_stack([&] {
      const lw::Models opened = lw::with_checked_shapes(lw::open_models({model}, options), options);
      add_plan(found, lw::optimised_plan(*opened.front(), options).plan,
               {.network = model.stem(), .dims = sizes});
    });
  }
  Dataset known = open_for_writing(folder);
  std::vector<ListedTask> changed;
  std::int64_t added = 0;
  for (const auto& [key, task] : found.tasks) {
    const size_t uses = known.tasks.contains(key) ? known.tasks.at(key).uses.size() : 0;
    added += known.add(task) ? 1 : 0;
    if (known.tasks.at(key).uses.size() > uses) changed.push_back(task);
  }
  if (!changed.empty()) append_tasks(folder, changed);
  return added;
}
