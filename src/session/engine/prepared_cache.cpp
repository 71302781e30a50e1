#include "session/engine/prepared_cache.h"

#include <fmt/format.h>

#include <utility>
#include "session/model/constant_identity.h"

namespace lw::engine {
namespace {

struct Job {
  const graph::Call* call;
  const codegen::Kernel* kernel;
  std::shared_ptr<Prepared> result;
};

void allocate_buffers(const std::vector<Job>& jobs) {
  size_t total = 0;
  for (const Job& job : jobs) {
    for (const size_t bytes : job.kernel->signature().prepared_bytes) total += padded(bytes);
  }
  const std::shared_ptr<void> memory = allocate(total);
  auto* next = static_cast<std::byte*>(memory.get());
  for (const Job& job : jobs) {
    job.result->memory = memory;
    for (const size_t bytes : job.kernel->signature().prepared_bytes) {
      job.result->buffers.push_back(std::exchange(next, next + padded(bytes)));
    }
  }
}

void run(const Job& job, const graph::Plan& plan, lw_pool* pool) {
  std::vector<void*> buffers;
  for (const graph::Operand& operand : job.call->operands) {
    buffers.push_back(constant_address(plan, operand));
    if (operand.space == graph::Operand::Space::Constant)
      job.result->constants.push_back(plan.constants[operand.index]);
  }
  buffers.insert(buffers.end(), job.result->buffers.begin(), job.result->buffers.end());
  const std::shared_ptr<void> workspace =
      (plan.has_room ? reserve : allocate)(job.kernel->signature().workspace_bytes(lw_pool_threads(pool)));
  job.kernel->prepare(buffers, workspace.get(), pool);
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

void PreparedCache::prepare(Executable& executable, const ThreadPool& pool) {
  std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });

  // A failure destroys the new results with `executable`, so no half-made one can be found later.
  const graph::Plan& plan = executable.plan();
  std::vector<Job> jobs;
  for (const graph::Call& call : plan.calls) {
    std::shared_ptr<const Prepared>& prepared = executable.prepared.emplace_back();
    const codegen::Kernel& kernel = executable.kernels[call.task];
    if (kernel.signature().prepared_bytes.empty() ||
        prepares_from_inputs(executable, call, kernel.signature()))
      continue;
    std::weak_ptr<const Prepared>& entry = entries_[prepared_identity(plan, call, kernel.signature())];
    prepared = entry.lock();
    if (prepared) continue;
    jobs.push_back({&call, &kernel, std::make_shared<Prepared>()});
    entry = prepared = jobs.back().result;
  }

  allocate_buffers(jobs);

  if (jobs.size() == 1) {
    run(jobs.front(), plan, pool.get());
  } else {
    pool.for_each(jobs.size(), [&](size_t job) { run(jobs[job], plan, nullptr); });
  }
}

}  // namespace lw::engine
