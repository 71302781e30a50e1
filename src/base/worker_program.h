#pragma once

#include <filesystem>

namespace lw {

/// The folder of the library, or of a program that holds the library's code itself.
std::filesystem::path library_folder();

/// The program `loopwright-worker`, which is installed in that folder.
std::filesystem::path worker_program();

}  // namespace lw
