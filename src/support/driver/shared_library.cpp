#include "support/driver/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include "support/base/error.h"

namespace lw::driver {

std::optional<SharedLibrary> SharedLibrary::try_load(const std::filesystem::path& file) {
  // Local, since a driver may bring an LLVM of its own.
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle);
}

SharedLibrary SharedLibrary::load(const std::filesystem::path& file, std::string_view if_missing) {
  const std::optional<SharedLibrary> library = try_load(file);
  if (!library) fail("{} ({})", if_missing, dlerror());
  return *library;
}

SharedLibrary::Symbol SharedLibrary::operator[](const char* name) const {
  const Symbol symbol = if_present(name);
  if (symbol.address == nullptr) fail("{} is too old: it has no {}", path().string(), name);
  return symbol;
}

SharedLibrary::Symbol SharedLibrary::if_present(const char* name) const { return {dlsym(handle_, name)}; }

std::filesystem::path SharedLibrary::path() const {
  link_map* loaded = nullptr;
  invariant(dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0,
            "a loaded library has no file");
  return loaded->l_name;
}

}  // namespace lw::driver
