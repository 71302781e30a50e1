#include "measure/protocol.h"

#include <charconv>
#include <type_traits>

#include "base/error.h"

namespace lw {
namespace {

// Each `fields` lists a message's parts once, for both the Writer and the Reader.

void fields(auto& io, Candidate& candidate) { io(candidate.variant, candidate.schedule); }

void fields(auto& io, Trial& trial) {
  io(trial.problem.variants, trial.problem.isa, trial.problem.threads, trial.problem.cold_weights);
  fields(io, trial.incumbent);
  fields(io, trial.candidate);
  io(trial.limits.compile_seconds, trial.limits.run_seconds);
}

void fields(auto& io, Phase& phase) { io(phase.activity, phase.allowed_seconds, phase.blames_candidate); }

void fields(auto& io, Measurement& measurement) {
  io(measurement.verdict, measurement.seconds, measurement.incumbent_seconds, measurement.failure);
}

/// Every number in a message is exact as a double.
template <typename T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

class Writer {
 public:
  void operator()(const auto&... values) { (write(values), ...); }
  Message finish() && { return std::move(message_); }

 private:
  void write(const std::string& text) { message_.push_back(text); }
  void write(Number auto number) { message_.push_back(fmt::format("{}", static_cast<double>(number))); }
  void write(const std::vector<std::string>& texts) {
    write(texts.size());
    message_.insert(message_.end(), texts.begin(), texts.end());
  }

  Message message_;
};

class Reader {
 public:
  explicit Reader(const Message& message) : message_(&message) {}
  void operator()(auto&... values) { (read(values), ...); }

 private:
  const std::string& next() {
    if (position_ == message_->size()) fail("a message between the tuner and its worker is too short");
    return (*message_)[position_++];
  }
  void read(std::string& text) { text = next(); }
  template <Number T>
  void read(T& number) {
    const std::string& text = next();
    double value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
      fail("a message between the tuner and its worker has '{}' for a number", text);
    }
    number = static_cast<T>(value);
  }
  void read(std::vector<std::string>& texts) {
    std::size_t count = 0;
    read(count);
    while (texts.size() < count) texts.push_back(next());
  }

  const Message* message_;
  std::size_t position_ = 0;
};

}  // namespace

Message encode(Trial trial) {
  Writer writer;
  fields(writer, trial);
  return std::move(writer).finish();
}

Message encode(WorkerReport report) {
  Writer writer;
  writer(std::holds_alternative<Phase>(report));
  std::visit([&](auto& content) { fields(writer, content); }, report);
  return std::move(writer).finish();
}

Trial decode_trial(const Message& message) {
  Reader reader(message);
  Trial trial;
  fields(reader, trial);
  return trial;
}

WorkerReport decode_report(const Message& message) {
  Reader reader(message);
  bool is_phase = false;
  reader(is_phase);
  WorkerReport report = is_phase ? WorkerReport(Phase{}) : WorkerReport(Measurement{});
  std::visit([&](auto& content) { fields(reader, content); }, report);
  return report;
}

}  // namespace lw
