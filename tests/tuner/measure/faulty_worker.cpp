// The real worker, with a compiler that goes wrong when a name tells it to.

#include <unistd.h>

#include <csignal>

#include "tuner/measure/serve.h"

namespace {

lw::lower::Program lower_badly(const lw::Computation& /*written*/, const lw::Computation& computation,
                               const lw::Schedule& schedule, const lw::Target& target) {
  if (lw::to_text(schedule).starts_with("inline crash")) kill(getpid(), SIGABRT);
  if (lw::to_text(schedule).starts_with("inline hang")) pause();
  lw::Computation changed = computation;
  for (lw::Stage& stage : changed.stages) {
    if (stage.name() == "Miscompiled") stage.values[0] = -stage.values[0];
  }
  return lw::lower::lower(changed, schedule, target);
}

}  // namespace

int main(int argc, char** argv) { return lw::measure::serve_measurements({argv, argv + argc}, lower_badly); }
