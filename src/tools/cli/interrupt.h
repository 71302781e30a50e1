#pragma once

namespace lw::cli {

/// From now on SIGINT and SIGTERM only make `stop_requested` true. One more, seconds later, ends the process.
void catch_interrupts();
bool stop_requested();

}  // namespace lw::cli
