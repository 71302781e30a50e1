#pragma once

#include <string>

#include "tools/report/findings.h"

namespace lw::report {

/// One HTML page in UTF-8, which has no script and fetches nothing.
std::string page(const Findings& findings);

}  // namespace lw::report
