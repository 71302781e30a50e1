#include "support/base/symbol.h"

#include <mutex>
#include <unordered_set>

#include "support/base/fork_lock.h"

namespace lw::inline base {

Symbol::Symbol(std::string_view name) {
  if (name.empty()) return;
  static ForkSafeMutex mutex;
  const std::lock_guard lock(mutex);
  // Never destroyed: symbols in other static objects may outlive any destructor order.
  static auto* const names = new std::unordered_set<std::string>();
  name_ = &*names->emplace(name).first;
}

const std::string& Symbol::str() const {
  static const std::string none;
  return empty() ? none : *name_;
}

Symbol Symbol::dot(std::string_view suffix) const { return fmt::format("{}.{}", str(), suffix); }

}  // namespace lw::inline base
