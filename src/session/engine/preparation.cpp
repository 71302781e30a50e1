#include "session/engine/preparation.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <utility>
#include "session/model/constant_identity.h"
#include "support/base/fork_lock.h"
#include "support/base/trim_memory.h"
#include "support/base/weight_store.h"

namespace lw::engine {
namespace {

constexpr size_t kBytesWorthTrimming = 4 << 20;

using Job = Preparation::Job;

class PreparedCache {
 public:
  /// Never destroyed, since a thread may still be compiling when the process exits.
  static PreparedCache& get() {
    static auto* const cache = new PreparedCache;
    return *cache;
  }

  std::shared_ptr<const Prepared> find(const std::string& identity) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(identity);
    return found == entries_.end() ? nullptr : found->second.lock();
  }

  void add(const std::unordered_map<std::string, std::shared_ptr<const Prepared>>& made) {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    entries_.insert(made.begin(), made.end());
  }

 private:
  ForkSafeMutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<const Prepared>> entries_;
};

size_t bytes_of(const Job& job) {
  size_t total = 0;
  for (const size_t bytes : job.kernel->signature().prepared_bytes) total += padded(bytes);
  return total;
}

size_t total_bytes(const std::vector<Job>& jobs) {
  size_t total = 0;
  for (const Job& job : jobs) total += bytes_of(job);
  return total;
}

void allocate_buffers(const std::vector<Job>& jobs) {
  const std::shared_ptr<void> memory = allocate(total_bytes(jobs));
  auto* next = static_cast<std::byte*>(memory.get());
  for (const Job& job : jobs) {
    job.result->memory = memory;
    job.result->bytes = bytes_of(job);
    for (const size_t bytes : job.kernel->signature().prepared_bytes) {
      job.result->buffers.push_back(std::exchange(next, next + padded(bytes)));
    }
  }
}

void run_job(const Job& job, const graph::Plan& plan, lw_pool* pool) {
  std::vector<void*> buffers;
  for (const graph::Operand& operand : job.call->operands) {
    buffers.push_back(constant_address(plan, operand));
    if (operand.space == graph::Operand::Space::Constant)
      job.result->constants.push_back(plan.constants[operand.index]);
  }
  buffers.insert(buffers.end(), job.result->buffers.begin(), job.result->buffers.end());
  // Unlike memory from the heap, this is sure to go back to the system.
  const std::shared_ptr<void> workspace =
      reserve(job.kernel->signature().workspace_bytes(lw_pool_threads(pool)));
  job.kernel->prepare(buffers, workspace.get(), pool);
  std::ranges::for_each(job.result->constants, page_out);
}

}  // namespace

std::string prepared_identity(const graph::Plan& plan, const graph::Call& call,
                              const lower::Signature& signature) {
  std::string key = fmt::format("{}:{}", signature.prepared_key.size(), signature.prepared_key);
  for (const graph::Operand& operand : call.operands) {
    if (operand.space == graph::Operand::Space::Constant)
      key += model::identity_of(plan.constants[operand.index], operand.offset);
  }
  return key;
}

Preparation::Preparation(Executable& executable) : plan_(executable.plan()) {
  for (const graph::Call& call : plan_.calls) {
    std::shared_ptr<const Prepared>& prepared = executable.prepared.emplace_back();
    const codegen::Kernel& kernel = executable.kernels[call.task];
    if (kernel.signature().prepared_bytes.empty() ||
        prepares_from_inputs(executable, call, kernel.signature()))
      continue;
    const auto [entry, is_new] = by_identity_.try_emplace(prepared_identity(plan_, call, kernel.signature()));
    if (is_new) entry->second = PreparedCache::get().find(entry->first);
    if (!entry->second)
      entry->second = jobs_.emplace_back(Job{&call, &kernel, std::make_shared<Prepared>()}).result;
    prepared = entry->second;
  }
  // A job reads its weights while it writes their copy. The largest does so before the others' copies take up
  // memory.
  std::ranges::stable_sort(jobs_, std::greater(), bytes_of);
  allocate_buffers(jobs_);
}

void Preparation::run(const ThreadPool& pool) const {
  if (total_bytes(jobs_) > kBytesWorthTrimming) trim_memory();
  // The threads all start at the front, where the largest are.
  std::atomic<size_t> next = 0;
  if (jobs_.size() == 1) {
    run_job(jobs_.front(), plan_, pool.get());
  } else {
    pool.for_each(jobs_.size(), [&](size_t /*any*/) { run_job(jobs_[next++], plan_, nullptr); });
  }
  // Only now, so that nobody finds one that is half made.
  PreparedCache::get().add(by_identity_);
}

}  // namespace lw::engine
