#include "compiler/target/target.h"
#include "loopwright/internal/target.h"
#include "support/base/error.h"

bool loopwright::internal::has_target(const std::string& name) {
  try {
    lw::find_target(name);
    return true;
  } catch (const Error&) {
    return false;
  }
}
