#pragma once

#include <filesystem>
#include <memory>

#include "tuner/records/connection.h"

namespace lw::records {

/// The database in the user's cache folder; empty if the user has none.
std::filesystem::path default_database_path();

/// Null if the file is missing or empty.
std::unique_ptr<Connection> open_for_reading(const std::filesystem::path& path);
/// Makes the tables if the file is missing or empty, and migrates one of an older format.
std::unique_ptr<Connection> open_for_writing(const std::filesystem::path& path);

/// Reads every page, and refuses a damaged file.
void check_integrity(Connection& connection);

}  // namespace lw::records
