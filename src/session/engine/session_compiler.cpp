#include "session/engine/session_compiler.h"
#include "compiler/codegen/gpu/gpu_kernel.h"

namespace lw::engine {

SessionCompiler::SessionCompiler(loopwright::Options options)
    : options_(std::move(options)), compiler_(target_of(options_)) {
  require_usable_device();
  const records::RecordStore database = open_database();
  if (!options_.db.empty()) options_.db = std::filesystem::absolute(database.path());
}

void SessionCompiler::require_usable_device() const {
  if (target().gpu) codegen::require_unforked();
}

records::RecordStore SessionCompiler::open_database() const {
  return {options_.db, records::RecordStore::Access::Consult};
}

std::shared_ptr<const Executable> SessionCompiler::compile(model::ModelPlan plan, Need need) {
  Choices choices = choose_or_borrow_schedules(plan, open_database(), target());
  auto executable = need == Need::Now ? compiler_.compile(std::move(plan), std::move(choices))
                                      : compiler_.compile_aside(std::move(plan), std::move(choices));
  count(*executable);
  return executable;
}

std::vector<std::shared_ptr<const Executable>> SessionCompiler::compile_all(
    std::vector<model::ModelPlan> plans) {
  std::vector<std::pair<model::ModelPlan, Choices>> chosen;
  for (model::ModelPlan& plan : plans) {
    Choices choices = choose_or_borrow_schedules(plan, open_database(), target());
    chosen.emplace_back(std::move(plan), std::move(choices));
  }
  std::vector<std::shared_ptr<const Executable>> executables = compiler_.compile_all(std::move(chosen));
  for (const std::shared_ptr<const Executable>& executable : executables) count(*executable);
  return executables;
}

void SessionCompiler::count(const Executable& executable) {
  const std::vector<std::string> broken = broken_caps(executable, target());
  if (!broken.empty()) fail("{}", broken.front());
  ++compilations_;
}

}  // namespace lw::engine
