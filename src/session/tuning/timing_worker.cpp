#include "session/tuning/timing_worker.h"

#include <cstdio>
#include <map>

#include "frontend/lang/parse.h"
#include "session/tuning/tuning_tasks.h"
#include "support/base/interrupt.h"
#include "support/base/worker_fields.h"
#include "support/base/worker_program.h"

namespace lw::tuning {
namespace {

constexpr std::chrono::milliseconds kPollInterval(50);

/// Each says all about its model, so that a new process can take over at any time.
struct Request {
  size_t timer = 0;
  model::ModelSource source;
  Options options;
  engine::Choices first;
  /// The arguments of `compare`. Without them the request is for `time_first`.
  std::optional<engine::Choices> later;
  double seconds = 0;
};

struct Reply {
  std::string failure;
  FirstTimes first_times;
  std::vector<TaskComparison> tasks;
};

/// Writes or reads a value, by the kind of `Io`.
template <typename Io>
class Codec {
 public:
  explicit Codec(Io& io) : io_(&io) {}

  void operator()(auto&... values) { (one(values), ...); }

 private:
  void one(PlainData auto& value) { (*io_)(value); }
  void one(std::string& text) { (*io_)(text); }

  void one(std::filesystem::path& path) {
    std::string text = path;
    one(text);
    path = text;
  }

  template <typename T>
  void one(std::vector<T>& values) {
    size_t count = values.size();
    one(count);
    values.resize(count);
    for (T& value : values) one(value);
  }

  template <typename T>
  void one(std::optional<T>& value) {
    bool is_there = value.has_value();
    one(is_there);
    if (is_there) one(value ? *value : value.emplace());
  }

  template <typename T>
  void one(std::pair<std::string, T>& entry) {
    (*this)(entry.first, entry.second);
  }

  template <typename T>
  void one(std::map<std::string, T>& map) {
    std::vector<std::pair<std::string, T>> entries(map.begin(), map.end());
    one(entries);
    map.insert(entries.begin(), entries.end());
  }

  void one(engine::Choice& choice) {
    std::string schedule = to_text(choice.schedule);
    (*this)(choice.variant, choice.tuned, schedule);
    choice.schedule = lang::parse_schedule(schedule);
  }

  void one(loopwright::KernelText& kernel) { (*this)(kernel.text, kernel.schedule); }

  void one(loopwright::SizeRange& range) { (*this)(range.least, range.typical, range.most); }
  void one(loopwright::NamedArrays& arrays) {
    size_t count = arrays.size();
    one(count);
    loopwright::NamedArrays given = std::exchange(arrays, {});
    for (; count > 0; --count) {
      const auto [key, array] =
          given.empty() ? loopwright::NamedArrays::value_type("", {DType::Bool, {}}) : *given.begin();
      given.erase(key);
      std::string name = key;
      DType type = array.type();
      Shape shape = array.shape();
      std::string bytes(array.data<char>(), array.bytes());
      (*this)(name, type, shape, bytes);
      std::ranges::copy(bytes, arrays.try_emplace(name, type, shape).first->second.template data<char>());
    }
  }
  void one(Options& options) {
    (*this)(options.threads, options.target, options.shapes, options.dims, options.schedule_file,
            options.variants, options.precision, options.ranges, options.values);
  }

  void one(Request& request) {
    (*this)(request.timer, request.source.file, request.source.kernel, request.options);
    (*this)(request.first, request.later, request.seconds);
  }

  void one(Reply& reply) {
    FirstTimes& times = reply.first_times;
    (*this)(reply.failure, times.compile_seconds, times.latency_ms, times.task_ms, reply.tasks);
  }

  Io* io_;
};

Message encode(auto value) {
  FieldWriter writer;
  Codec<FieldWriter>{writer}(value);
  return std::move(writer).finish();
}

template <typename T>
T decode(const Message& message) {
  T value;
  FieldReader reader(message);
  Codec<FieldReader>{reader}(value);
  return value;
}

class RemoteTimer final : public NetworkTimer {
 public:
  RemoteTimer(WorkerProcess& process, Request request) : process_(&process), request_(std::move(request)) {}

  FirstTimes time_first() override {
    FirstTimes times = ask(request_).first_times;
    // The process that compares is a new one, and compiles the first schedules too.
    times.compile_seconds *= 2;
    return times;
  }

  std::vector<TaskComparison> compare(engine::Choices choices, double seconds) override {
    Request request = request_;
    request.later = std::move(choices);
    request.seconds = seconds;
    return ask(std::move(request)).tasks;
  }

  [[nodiscard]] const engine::Executable* latest() const override { return nullptr; }

 private:
  Reply ask(Request request) {
    process_->send(encode(std::move(request)));
    while (true) {
      if (const std::optional<Message> message = process_->receive(kPollInterval)) {
        auto reply = decode<Reply>(*message);
        if (!reply.failure.empty()) throw Error(reply.failure);
        return reply;
      }
      if (process_->has_ended())
        fail("the worker crashed while it ran the whole model: {}", process_->stop());
      poll_interrupts();
    }
  }

  WorkerProcess* process_;
  Request request_;
};

class ServedModel {
 public:
  explicit ServedModel(const Request& request)
      : model_(request.source.open(request.options)),
        compiler_(engine::target_of(request.options)),
        timer_(make_local_timer(*model_, request.options, compiler_, optimised_plan(*model_, request.options),
                                request.first)) {}

  Reply answer(const Request& request) {
    if (request.later) return {.tasks = timer_->compare(*request.later, request.seconds)};
    return {.first_times = timer_->time_first()};
  }

 private:
  std::unique_ptr<model::Model> model_;
  engine::Compiler compiler_;
  std::unique_ptr<NetworkTimer> timer_;
};

Reply answer(const Request& request, std::map<size_t, ServedModel>& models) {
  try {
    return models.try_emplace(request.timer, request).first->second.answer(request);
  } catch (const std::exception& error) {
    return {.failure = error.what()};
  }
}

}  // namespace

TimingWorker::TimingWorker() : process_(worker_program(), {std::string(kNetworkService)}) {}

std::unique_ptr<NetworkTimer> TimingWorker::make_timer(model::ModelSource source, Options options,
                                                       engine::Choices first) {
  return std::make_unique<RemoteTimer>(
      process_, Request{timers_++, std::move(source), std::move(options), std::move(first)});
}

int serve_network_timings(std::span<char* const> arguments) {
  try {
    Channel parent = connect_to_parent(arguments);
    std::map<size_t, ServedModel> models;
    while (!parent.closed()) {
      if (const std::optional<Message> message = parent.receive(std::chrono::hours(1)))
        parent.send(encode(answer(decode<Request>(*message), models)));
    }
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}

}  // namespace lw::tuning
