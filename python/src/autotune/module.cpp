#include "bindings.h"

// `loopwright._core`, which the package imports first, translates our exceptions.
NB_MODULE(_native, module) {
  lw::python::bind_spaces(module);
  lw::python::bind_costs(module);
  lw::python::bind_tuning(module);
  lw::python::bind_techniques(module);
}
