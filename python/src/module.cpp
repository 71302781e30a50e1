#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <exception>

#include "arrays.h"
#include "loopwright/session.h"
#include "loopwright/tune.h"

namespace lw::python {
namespace {

using loopwright::Options;
using loopwright::Session;
using loopwright::TensorInfo;
using Path = std::filesystem::path;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// A message may quote a damaged file, so it need not be UTF-8.
void translate_error(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const loopwright::Error& error) {
    const nb::object message = nb::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
    PyErr_SetObject(static_cast<PyObject*>(type), message.ptr());
  }
}

void bind_error(nb::module_& module) {
  PyObject* type = PyErr_NewExceptionWithDoc(
      "loopwright.Error", "The job cannot be done with what was supplied. The message names the cause.",
      PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(type);
  nb::register_exception_translator(translate_error, type);
}

std::vector<OutputArray> run(const Session& session, const std::map<std::string, InputArray>& feed) {
  loopwright::NamedArrays inputs;
  for (const auto& [name, array] : feed) inputs.emplace(name, from_numpy(array));
  const std::vector<loopwright::Array> results = [&] {
    const nb::gil_scoped_release released;
    return session.run(inputs);
  }();
  std::vector<OutputArray> outputs;
  outputs.reserve(results.size());
  for (const loopwright::Array& result : results) outputs.push_back(to_numpy(result));
  return outputs;
}

void bind_session(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(nb::init<Path, int, std::string, decltype(Options::shapes), decltype(Options::dims)>());
  nb::class_<TensorInfo>(module, "TensorInfo")
      .def_ro("name", &TensorInfo::name)
      .def_ro("shape", &TensorInfo::shape)
      .def_prop_ro("type", [](const TensorInfo& tensor) { return onnx_name_of(tensor.type); });
  nb::class_<Session>(module, "Session")
      .def(nb::init<const Path&, const Options&>(), WithoutGil())
      .def("inputs", &Session::inputs)
      .def("outputs", &Session::outputs)
      .def("run", run);
}

/// Whatever `progress` raises, KeyboardInterrupt above all, stops the tuner in good order and is raised then.
nb::tuple tune(const std::vector<Path>& models, const Options& options, std::optional<double> seconds,
               std::optional<std::int64_t> trials, std::uint64_t seed, const nb::callable& progress) {
  std::exception_ptr raised;
  const auto report = [&](const loopwright::TuneProgress& now) {
    const nb::gil_scoped_acquire held;
    try {
      return !raised && nb::cast<bool>(progress(now.seconds, now.seconds_left, now.trials, now.latency_ms));
    } catch (const nb::python_error&) {
      raised = std::current_exception();
      return false;
    }
  };
  const loopwright::TuneResult result = [&] {
    const nb::gil_scoped_release released;
    return loopwright::tune(models, options,
                            {.seconds = seconds, .trials = trials, .seed = seed, .progress = report});
  }();
  if (raised) std::rethrow_exception(raised);
  return nb::make_tuple(result.trials, result.failed_trials, result.seconds, result.latency_ms_before,
                        result.latency_ms_after, result.stopped, result.warnings);
}

}  // namespace
}  // namespace lw::python

NB_MODULE(_core, module) {
  module.attr("version") = LOOPWRIGHT_VERSION;
  lw::python::bind_error(module);
  lw::python::bind_session(module);
  module.def("tune", lw::python::tune, nanobind::arg(), nanobind::arg(), nanobind::arg().none(),
             nanobind::arg().none(), nanobind::arg(), nanobind::arg());
}
