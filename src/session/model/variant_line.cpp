#include "session/model/variant_line.h"

#include <sstream>

#include "frontend/ops/variants.h"
#include "support/base/error.h"

namespace lw::model {

std::string variant_line(const Task& task, size_t variant) {
  return variant == 0 ? "" : variant_line(ops::variants_of(task.variants.front()).at(variant - 1).name);
}

std::string take_variant_name(std::string& schedule) {
  std::istringstream lines(schedule);
  size_t start = 0;
  for (std::string line; std::getline(lines, line); start += line.size() + 1) {
    std::string keyword;
    std::string name;
    if (std::istringstream(line) >> keyword >> name && keyword == "variant") {
      schedule.insert(start, 1, '#');
      return name;
    }
  }
  return "";
}

Computation variant_named(const Computation& kernel, const std::string& name) {
  std::string names;
  for (ops::Variant& variant : ops::variants_of(with_canonical_names(kernel))) {
    if (variant.name == name) return std::move(variant.computation);
    names += (names.empty() ? "" : ", ") + variant.name;
  }
  fail("the schedule is for the variant {}, but with these sizes and constants the kernel has {}", name,
       names.empty() ? "none" : "only " + names);
}

}  // namespace lw::model
