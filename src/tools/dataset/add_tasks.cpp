#include <ranges>
#include <utility>

#include "compiler/ir/printer.h"
#include "loopwright/dataset.h"
#include "session/tuning/tuning_tasks.h"
#include "support/base/error.h"
#include "support/base/helper_thread.h"
#include "tools/dataset/files.h"

namespace lw::dataset {
namespace {

constexpr size_t kMostCombinations = 1000;

std::vector<model::NamedSizes> combinations_of(const std::map<std::string, std::vector<int64_t>>& dims) {
  std::vector<model::NamedSizes> all(1);
  for (const auto& [name, sizes] : dims) {
    if (sizes.empty()) fail("the dimension {} has no size", name);
    if (all.size() * sizes.size() > kMostCombinations)
      fail("the sizes have more combinations than the limit of {}", kMostCombinations);
    for (const model::NamedSizes& others : std::exchange(all, {})) {
      for (const int64_t size : sizes) all.emplace_back(others).emplace(name, size);
    }
  }
  return all;
}

void add_plan(Dataset& dataset, const graph::Plan& plan, Use use) {
  use.weight_bytes = tuning::weight_bytes(plan);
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
                                            const std::map<std::string, std::vector<std::int64_t>>& dims,
                                            const std::map<std::string, SizeRange>& ranges) {
  using namespace lw::dataset;
  Dataset found;
  for (const lw::model::NamedSizes& sizes : combinations_of(dims)) {
    // With no extensions, so that a task has the same variants on every machine.
    const Options options{.target = lw::find_target().isa, .dims = sizes, .ranges = ranges};
    Use use{.network = model.stem(), .dims = sizes};
    for (const auto& [name, range] : ranges) use.dims[name] = 0;
    lw::with_enough_stack([&] {
      const lw::tuning::Models opened =
          lw::tuning::with_checked_shapes(lw::tuning::open_models({model}, options), options);
      add_plan(found, lw::tuning::optimised_plan(*opened.front(), options).plan, use);
    });
  }
  Dataset known = open_for_writing(folder);
  std::vector<ListedTask> changed;
  std::int64_t added = 0;
  std::map<std::string, std::vector<std::string>> variants_as_listed;
  for (const auto& [key, task] : known.tasks)
    variants_as_listed.emplace(task.variants.front(), task.variants);
  for (ListedTask& task : std::views::values(found.tasks)) {
    // Another version may have listed the task with other variants, and its measurements are of those.
    if (const auto listed = variants_as_listed.find(task.variants.front());
        listed != variants_as_listed.end())
      task.variants = listed->second;
    const std::string key = task.key();
    const size_t uses = known.tasks.contains(key) ? known.tasks.at(key).uses.size() : 0;
    added += known.add(task) ? 1 : 0;
    if (known.tasks.at(key).uses.size() > uses) changed.push_back(task);
  }
  if (!changed.empty()) append_tasks(folder, changed);
  return added;
}
