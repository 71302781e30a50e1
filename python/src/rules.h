#pragma once

#include <nanobind/nanobind.h>

namespace lw::python {

/// Adds DerivationRule.
void bind_rules(nanobind::module_& module);

}  // namespace lw::python
