#pragma once

#include <map>
#include <memory>
#include <string>

#include "compiler/codegen/cpu/abi.h"

namespace llvm::orc {
class JITDylib;
}

namespace lw::codegen {

/// An object file linked into this process, against the runtime, the C library's math and `imports`.
/// Several threads may link at once.
class LinkedCode {
 public:
  explicit LinkedCode(const std::string& object, const std::map<std::string, EntryPoint*>& imports = {});

  template <typename Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }

 private:
  struct Unload {
    void operator()(llvm::orc::JITDylib* library) const;
  };

  [[nodiscard]] void* address(const char* name) const;

  std::unique_ptr<llvm::orc::JITDylib, Unload> library_;
};

/// The size of the instructions in an object file.
int64_t text_bytes(const std::string& object);

}  // namespace lw::codegen
