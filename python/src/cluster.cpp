#include "cluster.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace lw::python {
namespace {

namespace nb = nanobind;
namespace dataset = loopwright::dataset;
namespace internal = loopwright::internal;

nb::list to_python(const internal::Message& message) {
  nb::list parts;
  for (const std::string& part : message) parts.append(nb::bytes(part.data(), part.size()));
  return parts;
}

internal::Message message_of(nb::handle parts) {
  internal::Message message;
  for (const nb::handle part : parts) {
    const auto bytes = nb::cast<nb::bytes>(part);
    message.emplace_back(bytes.c_str(), bytes.size());
  }
  return message;
}

nb::tuple collect(const std::filesystem::path& folder, dataset::CollectOptions options,
                  const nb::callable& progress, nb::handle group) {
  options.progress = [&](const dataset::Collected& now) {
    const nb::gil_scoped_acquire held;
    return nb::cast<bool>(progress(now.tasks, now.wanted_tasks, now.programs, now.seconds));
  };
  const std::optional cluster = group.is_none() ? std::nullopt : std::optional(cluster_of(group));
  const dataset::Collected result = [&] {
    const nb::gil_scoped_release released;
    return cluster ? internal::collect_on(*cluster, folder, options) : dataset::collect(folder, options);
  }();
  return nb::make_tuple(result.tasks, result.wanted_tasks, result.programs, result.seconds, result.warnings);
}

}  // namespace

internal::Cluster cluster_of(nb::handle group) {
  using Finished = std::optional<std::pair<std::int64_t, std::vector<internal::Outcome>>>;
  return {.hardware = message_of(group.attr("hardware")),
          .machines =
              [group] {
                const nb::gil_scoped_acquire held;
                return nb::len(nb::object(group.attr("machines")));
              },
          .submit =
              [group](std::int64_t id, const internal::Message& job, std::size_t trials) {
                const nb::gil_scoped_acquire held;
                group.attr("submit")(id, to_python(job), trials);
              },
          .next =
              [group](double seconds) {
                const nb::gil_scoped_acquire held;
                return nb::cast<Finished>(group.attr("next")(seconds));
              }};
}

void bind_cluster(nb::module_& module) {
  module.def("describe_hardware", [](const std::string& target, int threads) {
    const auto [name, description] = internal::describe_hardware(target, threads);
    return nb::make_tuple(name, to_python(description));
  });
  nb::class_<internal::JobRunner>(module, "JobRunner")
      .def(nb::init<>())
      .def("run", [](internal::JobRunner& runner, nb::handle job) {
        const internal::Message message = message_of(job);
        const nb::gil_scoped_release released;
        return runner.run(message);
      });
  nb::class_<dataset::CollectOptions>(module, "CollectOptions")
      .def(nb::init<std::string, int, std::int64_t, std::int64_t, std::int64_t, double, int, int,
                    std::uint64_t>());
  module.def("collect", collect, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace lw::python
