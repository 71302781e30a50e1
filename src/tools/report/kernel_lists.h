#pragma once

#include "tools/report/findings.h"
#include "tools/report/markup.h"

namespace lw::report {

// `findings` has a kernel. Of a long list both show the start, and fold the rest away.

/// A row with a bar for each kernel, which links to its schedule.
Markup time_table(const Findings& findings);
Markup schedule_list(const Findings& findings);

}  // namespace lw::report
