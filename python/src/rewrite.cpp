#include "rewrite.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "interruptible.h"
#include "loopwright/rewrite.h"

namespace lw::python {

namespace nb = nanobind;
using loopwright::EGraphSize;
using loopwright::RewriteStep;
using loopwright::RiseProgram;
using loopwright::SearchLimits;

void bind_rewrite(nb::module_& module) {
  const nb::call_guard<Interruptible> unlocked;
  nb::class_<SearchLimits>(module, "SearchLimits").def(nb::init<std::int64_t, double, std::int64_t>());
  nb::class_<EGraphSize>(module, "EGraphSize")
      .def_ro("seconds", &EGraphSize::seconds)
      .def_ro("nodes", &EGraphSize::nodes)
      .def_ro("classes", &EGraphSize::classes);
  nb::class_<RiseProgram>(module, "RiseProgram")
      .def(nb::init<std::string_view, const RiseProgram::Dims&>())
      .def_static("open", &RiseProgram::open)
      .def("reach", &RiseProgram::reach, unlocked)
      .def("apply", &RiseProgram::apply, unlocked)
      .def("guides_toward", &RiseProgram::guides_toward)
      .def("rewrite", &RiseProgram::rewrite, unlocked)
      .def("term", &RiseProgram::term)
      .def("type", &RiseProgram::type)
      .def("loops", &RiseProgram::loops)
      .def("kernel", [](const RiseProgram& program) {
        const loopwright::KernelText kernel = program.kernel();
        return std::vector{kernel.text, kernel.schedule};
      });
  nb::class_<RewriteStep>(module, "RewriteStep")
      .def_ro("sketch", &RewriteStep::sketch)
      .def_ro("stop", &RewriteStep::stop)
      .def_ro("unmatched", &RewriteStep::unmatched)
      .def_ro("advice", &RewriteStep::advice)
      .def_ro("growth", &RewriteStep::growth)
      .def_ro("rewrites", &RewriteStep::rewrites)
      .def_ro("seconds", &RewriteStep::seconds)
      .def_ro("program", &RewriteStep::program, nb::rv_policy::copy);
}

}  // namespace lw::python
