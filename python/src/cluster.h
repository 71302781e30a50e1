#pragma once

#include <nanobind/nanobind.h>

#include "loopwright/internal/cluster.h"

namespace lw::python {

/// Over a `_cluster.Group`, which outlives the result. Its functions take the GIL.
loopwright::internal::Cluster cluster_of(nanobind::handle group);

/// Adds what the machines of a cluster run, and the collection of datasets.
void bind_cluster(nanobind::module_& module);

}  // namespace lw::python
