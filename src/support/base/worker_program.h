#pragma once

#include <filesystem>

namespace lw::inline base {

/// The library's file, or that of a program that holds the library's code itself.
std::filesystem::path library_file();
inline std::filesystem::path library_folder() { return library_file().parent_path(); }

/// The program `loopwright-worker`, which is installed in that folder.
std::filesystem::path worker_program();

}  // namespace lw::inline base
