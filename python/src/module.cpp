#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <exception>

#include "arrays.h"
#include "cluster.h"
#include "decoder.h"
#include "interruptible.h"
#include "loopwright/einsum.h"
#include "loopwright/internal/target.h"
#include "loopwright/report.h"
#include "loopwright/session.h"
#include "loopwright/tune.h"
#include "rewrite.h"
#include "rules.h"

namespace lw::python {
namespace {

using loopwright::KernelText;
using loopwright::Listing;
using loopwright::Options;
using loopwright::Session;
using loopwright::TensorInfo;
using Path = std::filesystem::path;
using WithoutGil = nanobind::call_guard<Interruptible>;

/// A message may quote a damaged file, so it need not be UTF-8.
void translate_error(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const loopwright::Error& error) {
    const nanobind::object message =
        nanobind::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
    PyErr_SetObject(static_cast<PyObject*>(type), message.ptr());
  }
}

void bind_error(nanobind::module_& module) {
  PyObject* type = PyErr_NewExceptionWithDoc(
      "loopwright.Error", "The job cannot be done with what was supplied. The message names the cause.",
      PyExc_RuntimeError, nullptr);
  module.attr("Error") = nanobind::handle(type);
  nanobind::register_exception_translator(translate_error, type);
}

/// None, an array, or a list of arrays.
loopwright::Value value_of(nanobind::handle given) {
  if (given.is_none()) return {};
  if (!nanobind::isinstance<nanobind::list>(given)) return from_numpy(given);
  std::vector<loopwright::Array> sequence;
  for (const nanobind::handle element : given) sequence.push_back(from_numpy(element));
  return sequence;
}

nanobind::object object_of(const loopwright::Value& value) {
  if (const auto* array = std::get_if<loopwright::Array>(&value)) return to_numpy(*array);
  if (std::holds_alternative<std::monostate>(value)) return nanobind::none();
  nanobind::list sequence;
  for (const loopwright::Array& array : std::get<std::vector<loopwright::Array>>(value))
    sequence.append(to_numpy(array));
  return sequence;
}

std::vector<nanobind::object> run(const Session& session, const nanobind::dict& feed) {
  loopwright::NamedValues inputs;
  for (const auto& [name, value] : feed) inputs.emplace(nanobind::cast<std::string>(name), value_of(value));
  const std::vector<loopwright::Value> results = [&] {
    const Interruptible interruptible;
    return session.run_values(inputs);
  }();
  std::vector<nanobind::object> outputs(results.size());
  std::ranges::transform(results, outputs.begin(), object_of);
  return outputs;
}

std::vector<nanobind::object> run_in_place(const Session& session, const nanobind::dict& feed,
                                           const std::map<std::string, std::string>& places) {
  loopwright::NamedArrays inputs;
  for (const auto& [name, value] : feed) inputs.emplace(nanobind::cast<std::string>(name), from_numpy(value));
  const std::vector<loopwright::Array> results = [&] {
    const Interruptible interruptible;
    return session.run_in_place(inputs, places);
  }();
  std::vector<nanobind::object> outputs(results.size());
  std::ranges::transform(results, outputs.begin(), to_numpy);
  return outputs;
}

void run_into(const Session& session, const nanobind::dict& feed,
              const std::vector<nanobind::object>& arrays) {
  loopwright::NamedArrays inputs;
  for (const auto& [name, value] : feed) inputs.emplace(nanobind::cast<std::string>(name), from_numpy(value));
  std::vector<loopwright::Array> outputs;
  outputs.reserve(arrays.size());
  for (const nanobind::object& array : arrays) outputs.push_back(from_numpy(array));
  const Interruptible interruptible;
  session.run_into(inputs, outputs);
}

template <Listing listing>
std::string listing_text(const Session& session) {
  std::string text;
  for (const loopwright::TaskListing& task : session.show(listing)) text += task.text;
  return text;
}

std::string einsum_text(const std::string& subscripts, const std::vector<nanobind::object>& arrays) {
  std::vector<loopwright::EinsumOperand> operands;
  operands.reserve(arrays.size());
  for (const nanobind::object& given : arrays) {
    const loopwright::Array array = from_numpy(given);
    operands.push_back({array.type(), array.shape()});
  }
  return loopwright::einsum_text(subscripts, operands);
}

nanobind::tuple write_report(const Path& model, const Path& file, const Options& options) {
  const loopwright::ReportResult result = [&] {
    const Interruptible interruptible;
    return loopwright::write_report(model, file, options);
  }();
  return nanobind::make_tuple(result.latency_ms, result.speedup, result.trials);
}

Session from_bytes(const nanobind::bytes& model, const Options& options) {
  const std::string_view bytes(model.c_str(), model.size());
  const Interruptible interruptible;
  return Session::from_bytes(bytes, options);
}

/// As ONNX Runtime names them. Writers put any bytes in these.
nanobind::dict metadata_of(const Session& session) {
  const auto text = [](const std::string& bytes) {
    return nanobind::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace");
  };
  const loopwright::ModelMetadata metadata = session.metadata();
  const nanobind::dict properties;
  for (const auto& [key, value] : metadata.properties) properties[text(key)] = text(value);
  nanobind::dict fields;
  fields["producer_name"] = text(metadata.producer_name);
  fields["graph_name"] = text(metadata.graph_name);
  fields["domain"] = text(metadata.domain);
  fields["description"] = text(metadata.description);
  fields["graph_description"] = text(metadata.graph_description);
  fields["version"] = metadata.version;
  fields["custom_metadata_map"] = properties;
  return fields;
}

/// Options outlive the call that makes them, and are destroyed without the interpreter's lock.
loopwright::Array owned_copy(nanobind::handle array) {
  const loopwright::Array given = from_numpy(array);
  const loopwright::Array own(given.type(), given.shape());
  std::copy_n(given.data<char>(), given.bytes(), own.data<char>());
  return own;
}

nanobind::object precision_of(const std::optional<loopwright::TunedPrecision>& precision) {
  if (!precision) return nanobind::none();
  nanobind::list layers;
  for (const loopwright::LayerPrecision& layer : precision->layers)
    layers.append(nanobind::make_tuple(layer.name, layer.format, layer.f32_ms, layer.ms, layer.error));
  return nanobind::make_tuple(precision->tolerance, precision->error, precision->speedup, layers);
}

void bind_session(nanobind::module_& module) {
  nanobind::class_<Options>(module, "Options")
      .def(nanobind::init<Path, int, std::string, decltype(Options::shapes), decltype(Options::dims)>())
      .def_rw("schedule_file", &Options::schedule_file)
      .def_rw("max_scratch_bytes", &Options::max_scratch_bytes)
      .def_rw("max_code_bytes", &Options::max_code_bytes)
      .def_rw("variants", &Options::variants)
      .def_rw("precision", &Options::precision)
      .def("add_range",
           [](Options& options, const std::string& name, std::int64_t least, std::int64_t typical,
              std::int64_t most) { options.ranges[name] = {least, most, typical}; })
      .def("add_value",
           [](Options& options, const std::string& name, nanobind::handle array) {
             options.values.insert_or_assign(name, owned_copy(array));
           })
      .def_rw("tolerance", &Options::tolerance, nanobind::arg().none())
      .def("precision_in_effect", &loopwright::precision_in_effect);
  nanobind::class_<KernelText>(module, "KernelText").def(nanobind::init<std::string, std::string, bool>());
  nanobind::class_<TensorInfo>(module, "TensorInfo")
      .def_ro("name", &TensorInfo::name)
      .def_ro("shape", &TensorInfo::shape)

      .def_ro("is_sequence", &TensorInfo::is_sequence)
      .def_ro("is_optional", &TensorInfo::is_optional)
      .def_prop_ro("type", [](const TensorInfo& tensor) { return onnx_name_of(tensor.type); });
  nanobind::class_<Session>(module, "Session")
      .def(nanobind::init<const Path&, const Options&>(), WithoutGil())
      .def(nanobind::init<const KernelText&, const Options&>(), WithoutGil())
      .def_static("from_bytes", from_bytes)
      .def("metadata", metadata_of)
      .def("tuned_precision", [](const Session& session) { return precision_of(session.tuned_precision()); })
      .def("compilations", &Session::compilations)
      .def("schedule", listing_text<Listing::Schedule>, WithoutGil())
      .def("loops", listing_text<Listing::Loops>, WithoutGil())
      .def("inputs", &Session::inputs)
      .def("outputs", &Session::outputs)
      .def("overridable_initializers", &Session::overridable_initializers)
      .def("finish_compiling", &Session::finish_compiling, WithoutGil())
      .def("run", run)
      .def("run_into", run_into)
      .def("run_in_place", run_in_place);
}

/// The objective's and the cost model's part of TuneOptions. What a function raises passes through the tuner.
void bind_goal(nanobind::module_& module) {
  using loopwright::TuneOptions;
  nanobind::enum_<loopwright::Objective>(module, "Objective")
      .value("latency", loopwright::Objective::Latency)
      .value("speedup", loopwright::Objective::Speedup);
  nanobind::class_<TuneOptions>(module, "Goal")
      .def(nanobind::init<>())
      .def_rw("objective", &TuneOptions::objective)
      .def_rw("required_ms", &TuneOptions::required_ms)
      .def_rw("patience", &TuneOptions::patience, nanobind::arg().none())
      .def_rw("cost_model", &TuneOptions::cost_model)
      .def("add_sample", [](TuneOptions& goal, const std::map<std::string, nanobind::handle>& arrays) {
        loopwright::NamedArrays& sample = goal.samples.emplace_back();
        for (const auto& [name, array] : arrays) sample.emplace(name, owned_copy(array));
      });
}

/// Models, and any `_cluster.Group` that is to measure them.
using Files = std::pair<std::vector<Path>, std::optional<nanobind::handle>>;

loopwright::TuneResult tune_files(const Files& what, const Options& options,
                                  const loopwright::TuneOptions& tuning) {
  const auto& [models, group] = what;
  if (!group) return loopwright::tune(models, options, tuning);
  const loopwright::internal::Cluster cluster = [group = *group] {
    const nanobind::gil_scoped_acquire held;
    return cluster_of(group);
  }();
  return loopwright::internal::tune_on(cluster, models, options, tuning);
}

/// Whatever `progress` raises, KeyboardInterrupt above all, stops the tuner in good order and is raised then.
template <typename Models, auto tuner>
nanobind::tuple tune(const Models& models, const Options& options, const loopwright::TuneOptions& goal,
                     std::optional<double> seconds, std::optional<std::int64_t> trials, std::uint64_t seed,
                     const nanobind::callable& progress,
                     const std::vector<loopwright::DerivationRule>& rules) {
  std::exception_ptr raised;
  const auto report = [&](const loopwright::TuneProgress& now) {
    const nanobind::gil_scoped_acquire held;
    try {
      return !raised &&
             nanobind::cast<bool>(progress(now.seconds, now.seconds_left, now.trials, now.latency_ms));
    } catch (const nanobind::python_error&) {
      raised = std::current_exception();
      return false;
    }
  };
  const loopwright::TuneResult result = [&] {
    const Interruptible interruptible;
    return tuner(models, options,
                 {.seconds = seconds,
                  .trials = trials,
                  .seed = seed,
                  .progress = report,
                  .rules = rules,
                  .objective = goal.objective,
                  .required_ms = goal.required_ms,
                  .patience = goal.patience,
                  .cost_model = goal.cost_model,
                  .samples = goal.samples});
  }();
  if (raised) std::rethrow_exception(raised);
  nanobind::list winners;
  for (const loopwright::TaskListing& winner : result.winners) {
    winners.append(std::map<std::string, std::string>{{"name", winner.name}, {"schedule", winner.text}});
  }
  nanobind::list by_rule;
  for (const loopwright::RuleResult& rule : result.rules) {
    by_rule.append(
        nanobind::make_tuple(rule.name, rule.sketches, rule.trials, rule.failed_trials, rule.improvements));
  }
  return nanobind::make_tuple(result.trials, result.failed_trials, result.seconds, result.latency_ms_before,
                              result.latency_ms_after, result.stopped, result.warnings, winners, by_rule,
                              precision_of(result.precision), result.early_end);
}

template <typename Models, auto tuner>
void bind_tuner(nanobind::module_& module, const char* name) {
  module.def(name, tune<Models, tuner>, nanobind::arg(), nanobind::arg(), nanobind::arg(),
             nanobind::arg().none(), nanobind::arg().none(), nanobind::arg(), nanobind::arg(),
             nanobind::arg());
}

}  // namespace
}  // namespace lw::python

NB_MODULE(_core, module) {
  // Caches such as PyTorch's keep objects alive until after the interpreter has gone, which is no leak.
  nanobind::set_leak_warnings(false);
  module.attr("version") = LOOPWRIGHT_VERSION;
  lw::python::bind_error(module);
  lw::python::bind_session(module);
  lw::python::bind_decoder(module);
  lw::python::bind_rules(module);
  lw::python::bind_rewrite(module);
  lw::python::bind_goal(module);
  lw::python::bind_cluster(module);
  lw::python::bind_tuner<lw::python::Files, lw::python::tune_files>(module, "tune");
  lw::python::bind_tuner<loopwright::KernelText, loopwright::tune_kernel>(module, "tune_kernel");
  module.def("has_target", loopwright::internal::has_target);
  // The main thread may not be the one that imports this.
  nanobind::module_::import_("atexit").attr("register")(
      nanobind::cpp_function(loopwright::internal::stop_background_work));
  module.def("write_report", lw::python::write_report);
  module.def("einsum_text", lw::python::einsum_text);
}
