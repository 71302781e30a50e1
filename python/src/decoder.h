#pragma once

#include <nanobind/nanobind.h>

namespace lw::python {

void bind_decoder(nanobind::module_& module);

}  // namespace lw::python
