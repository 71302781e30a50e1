#include <nanobind/stl/chrono.h>
#include <nanobind/stl/shared_ptr.h>

#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>

#include "bindings.h"
#include "loopwright/autotune/tuner.h"

namespace lw::python {
namespace {

using namespace loopwright::autotune;

void make_tuner(Tuner* place, const Space& space, std::shared_ptr<Technique> technique, std::uint64_t seed,
                const std::filesystem::path& log, const std::string& cost_meaning) {
  TunerOptions options;
  options.technique = std::move(technique);
  options.seed = seed;
  options.log = log;
  options.cost_meaning = cost_meaning;
  new (place) Tuner(space, std::move(options));
}

/// Carries what the cost function raised past the tuner, which would reword a standard exception.
struct Raised {
  std::exception_ptr error;
};

/// Runs `drive` without the lock, on `cost` as a native function.
template <typename Drive>
auto with_cost(const nb::callable& cost, const Drive& drive) {
  try {
    const nb::gil_scoped_release released;
    return drive([&](const Configuration& configuration) {
      const nb::gil_scoped_acquire held;
      try {
        return nb::cast<Outcome>(cost(configuration.point()));
      } catch (const nb::python_error&) {
        throw Raised{std::current_exception()};
      }
    });
  } catch (const Raised& raised) {
    std::rethrow_exception(raised.error);
  }
}

bool step(Tuner& tuner, const nb::callable& cost) {
  return with_cost(cost, [&](const CostFunction& native) { return tuner.step(native); });
}

void tune(Tuner& tuner, const nb::callable& cost, const nb::callable& stop) {
  AbortCondition abort;
  abort.met = [&](const History&) {
    const nb::gil_scoped_acquire held;
    return nb::cast<bool>(stop());
  };
  with_cost(cost, [&](const CostFunction& native) { tuner.tune(native, abort); });
}

nb::tuple evaluation(const History& history, std::size_t index) {
  const Evaluation& found = history.evaluations.at(index);
  return nb::make_tuple(found.configuration.point(), Outcome(found.outcome), found.elapsed,
                        Seconds(found.timestamp.time_since_epoch()).count());
}

bool met(const AbortCondition& condition, const History& history) { return condition.met(history); }

std::optional<double> progress(const AbortCondition& condition, const History& history) {
  if (!condition.progress) return std::nullopt;
  return condition.progress(history);
}

/// Prints a message unless it is cancelled in time, even while C code holds the interpreter's lock.
class Watchdog {
 public:
  Watchdog(Seconds delay, const nb::bytes& message)
      : thread_([delay, text = std::string(message.c_str(), message.size())](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_for(lock, stop, delay, [] { return false; });
          if (!stop.stop_requested()) std::fputs(text.c_str(), stderr);
        }) {}

  void cancel() { thread_ = {}; }

 private:
  std::jthread thread_;
};

}  // namespace

void bind_tuning(nb::module_& module) {
  nb::class_<History>(module, "History")
      .def("copy", [](const History& history) { return history; })
      .def("size", [](const History& history) { return history.evaluations.size(); })
      .def("evaluation", evaluation)
      .def_ro("elapsed", &History::elapsed);

  nb::class_<Watchdog>(module, "Watchdog")
      .def(nb::init<Seconds, nb::bytes>())
      .def("cancel", &Watchdog::cancel);

  nb::class_<Tuner>(module, "Tuner")
      .def("__init__", make_tuner, WithoutGil())
      .def("step", step)
      .def("tune", tune)
      .def("history", &Tuner::history, nb::rv_policy::reference_internal);

  nb::class_<AbortCondition>(module, "Until")
      .def_static("duration", until::duration)
      .def_static("evaluations", until::evaluations)
      .def_static("valid_evaluations", until::valid_evaluations)
      .def_static("fraction", until::fraction)
      .def_static("valid_fraction", until::valid_fraction)
      .def_static("cost", until::cost)
      .def_static("speedup_over_time", until::speedup_over_time)
      .def_static("speedup_over_evaluations", until::speedup_over_evaluations)
      .def_static("speedup_over_valid_evaluations", until::speedup_over_valid_evaluations)
      .def("met", met)
      .def("progress", progress);
}

}  // namespace lw::python
