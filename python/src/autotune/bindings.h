#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "loopwright/autotune/value.h"

// No object here owns a Python object. A function of the user's refers to its module's globals, and through
// them to whatever it was given to: a cycle that the collector could not see.

namespace lw::python {

namespace nb = nanobind;

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Of a bool, an int of 64 bits, a float or a str.
loopwright::autotune::Value to_value(nb::handle object);
nb::object to_object(const loopwright::autotune::Value& value);

void bind_spaces(nb::module_& module);
void bind_costs(nb::module_& module);
void bind_techniques(nb::module_& module);
void bind_tuning(nb::module_& module);

}  // namespace lw::python
