#include "tuner/measure/protocol.h"

#include "support/base/worker_fields.h"

namespace lw::measure {
namespace {

// Each `fields` lists a message's parts once, for both the writer and the reader.

void fields(auto& io, Candidate& candidate) { io(candidate.variant, candidate.schedule); }

void fields(auto& io, std::vector<Candidate>& candidates) {
  size_t count = candidates.size();
  io(count);
  candidates.resize(count);
  for (Candidate& candidate : candidates) fields(io, candidate);
}

void fields(auto& io, Problem& problem) {
  io(problem.variants, problem.isa, problem.threads, problem.cold_weights, problem.produced_inputs);
  io(problem.max_scratch_bytes, problem.max_code_bytes);
}

void fields(auto& io, Trial& trial) {
  fields(io, trial.problem);
  fields(io, trial.incumbent);
  fields(io, trial.candidate);
  fields(io, trial.upcoming);
  io(trial.limits.compile_seconds, trial.limits.run_seconds, trial.pairs);
}

void fields(auto& io, Batch& batch) {
  fields(io, batch.problem);
  fields(io, batch.incumbent);
  fields(io, batch.candidates);
  io(batch.pairs);
}

void fields(auto& io, Target& target) {
  io(target.isa, target.processor, target.vector_bytes, target.vector_registers, target.fma_in_flight);
  io(target.l1_bytes, target.l2_bytes, target.l3_bytes, target.threads, target.gpu);
  std::vector<std::string> features(target.features.begin(), target.features.end());
  io(features);
  target.features = {features.begin(), features.end()};
  for (const Instruction* instruction : target.instructions()) {
    double cycles = target.cycles_of(*instruction);
    io(cycles);
    if (!instruction->feature.empty()) target.timed_cycles[std::string(instruction->name)] = cycles;
  }
}

void fields(auto& io, Phase& phase) { io(phase.activity, phase.allowed_seconds, phase.blame); }

void fields(auto& io, Measurement& measurement) {
  io(measurement.verdict, measurement.seconds, measurement.incumbent_seconds, measurement.failure);
}

Message written(auto& content) {
  FieldWriter writer;
  fields(writer, content);
  return std::move(writer).finish();
}

template <typename Content>
Content read(const Message& message) {
  FieldReader reader(message);
  Content content;
  fields(reader, content);
  return content;
}

}  // namespace

Message encode(Trial trial) { return written(trial); }
Message encode(Batch batch) { return written(batch); }
Message encode(Target hardware) { return written(hardware); }

Message encode(WorkerReport report) {
  FieldWriter writer;
  writer(std::holds_alternative<Phase>(report));
  std::visit([&](auto& content) { fields(writer, content); }, report);
  return std::move(writer).finish();
}

Trial decode_trial(const Message& message) { return read<Trial>(message); }
Batch decode_batch(const Message& message) { return read<Batch>(message); }
Target decode_hardware(const Message& message) { return read<Target>(message); }

WorkerReport decode_report(const Message& message) {
  FieldReader reader(message);
  bool is_phase = false;
  reader(is_phase);
  WorkerReport report = is_phase ? WorkerReport(Phase{}) : WorkerReport(Measurement{});
  std::visit([&](auto& content) { fields(reader, content); }, report);
  return report;
}

}  // namespace lw::measure
