#include "measure/protocol.h"

#include "base/worker_fields.h"

namespace lw {
namespace {

// Each `fields` lists a message's parts once, for both the writer and the reader.

void fields(auto& io, Candidate& candidate) { io(candidate.variant, candidate.schedule); }

void fields(auto& io, Trial& trial) {
  io(trial.problem.variants, trial.problem.isa, trial.problem.threads, trial.problem.cold_weights);
  io(trial.problem.max_scratch_bytes, trial.problem.max_code_bytes);
  fields(io, trial.incumbent);
  fields(io, trial.candidate);
  size_t upcoming = trial.upcoming.size();
  io(upcoming);
  trial.upcoming.resize(upcoming);
  for (Candidate& candidate : trial.upcoming) fields(io, candidate);
  io(trial.limits.compile_seconds, trial.limits.run_seconds);
}

void fields(auto& io, Phase& phase) { io(phase.activity, phase.allowed_seconds, phase.blame); }

void fields(auto& io, Measurement& measurement) {
  io(measurement.verdict, measurement.seconds, measurement.incumbent_seconds, measurement.failure);
}

}  // namespace

Message encode(Trial trial) {
  FieldWriter writer;
  fields(writer, trial);
  return std::move(writer).finish();
}

Message encode(WorkerReport report) {
  FieldWriter writer;
  writer(std::holds_alternative<Phase>(report));
  std::visit([&](auto& content) { fields(writer, content); }, report);
  return std::move(writer).finish();
}

Trial decode_trial(const Message& message) {
  FieldReader reader(message);
  Trial trial;
  fields(reader, trial);
  return trial;
}

WorkerReport decode_report(const Message& message) {
  FieldReader reader(message);
  bool is_phase = false;
  reader(is_phase);
  WorkerReport report = is_phase ? WorkerReport(Phase{}) : WorkerReport(Measurement{});
  std::visit([&](auto& content) { fields(reader, content); }, report);
  return report;
}

}  // namespace lw
