#include "compiler/codegen/cpu/archive.h"

#include <llvm/Object/ArchiveWriter.h>

#include "support/base/error.h"

namespace lw::codegen {

void write_archive(const std::filesystem::path& library, std::span<const std::filesystem::path> objects) {
  const auto require = [&](llvm::Error error) {
    if (error) fail("cannot write {}: {}", library.string(), llvm::toString(std::move(error)));
  };
  std::vector<std::string> names;
  names.reserve(objects.size());
  std::vector<llvm::NewArchiveMember> members;
  for (const std::filesystem::path& object : objects) {
    llvm::Expected<llvm::NewArchiveMember> member = llvm::NewArchiveMember::getFile(object.string(), true);
    require(member.takeError());
    members.push_back(std::move(*member));
    members.back().MemberName = names.emplace_back(object.filename());
  }
  require(llvm::writeArchive(library.string(), members, llvm::SymtabWritingMode::NormalSymtab,
                             llvm::object::Archive::K_GNU, true, false));
}

}  // namespace lw::codegen
