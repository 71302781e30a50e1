#pragma once

#include <nanobind/nanobind.h>

namespace lw::python {

/// Adds RiseProgram.
void bind_rewrite(nanobind::module_& module);

}  // namespace lw::python
