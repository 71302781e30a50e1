#pragma once

#include <stdexcept>

#include "loopwright/export.h"

namespace loopwright {

/// The job cannot be done with what the caller supplied. The message names the cause.
class LOOPWRIGHT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A bug in Loopwright.
class LOOPWRIGHT_API InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

}  // namespace loopwright
