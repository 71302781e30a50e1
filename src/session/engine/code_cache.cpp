#include "session/engine/code_cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>
#include <sstream>

#include "frontend/lang/parse.h"
#include "support/base/cache_folder.h"
#include "support/base/error.h"
#include "support/base/stable_hash.h"
#include "support/base/worker_program.h"
#include "tuner/records/record.h"

namespace lw::engine {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".lwcode";

fs::path chosen_folder() {
  const char* chosen = std::getenv("LOOPWRIGHT_CODE_CACHE");
  if (chosen != nullptr && *chosen != '\0')
    return chosen == std::string_view("off") ? "" : fs::absolute(chosen);
  return cache_folder().empty() ? "" : cache_folder() / "code";
}

/// Taken when the library is loaded, since an upgrade may replace its file while it runs.
std::string describe_build() noexcept {
  struct stat file{};
  stat(library_file().c_str(), &file);
  return fmt::format("{} {} {}.{}", records::compiler_version(), file.st_size, file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec);
}

const std::string kBuild = describe_build();

using Json = nlohmann::json;

std::string encode(const CompiledTask& task) {
  const auto& [choice, signature, object] = task;
  const Json fields{{"variant", choice.variant},
                    {"tuned", choice.tuned},
                    {"schedule", to_text(choice.schedule)},
                    {"common_bytes", signature.common_bytes},
                    {"per_worker_bytes", signature.per_worker_bytes},
                    {"prepared_key", signature.prepared_key},
                    {"prepared_bytes", signature.prepared_bytes},
                    {"object", Json::binary({object.begin(), object.end()})}};
  std::string encoded;
  Json::to_cbor(fields, encoded);
  return encoded;
}

CompiledTask decode(const std::string& encoded) {
  const Json fields = Json::from_cbor(encoded);
  CompiledTask task;
  auto& [choice, signature, object] = task;
  fields.at("variant").get_to(choice.variant);
  fields.at("tuned").get_to(choice.tuned);
  choice.schedule = lang::parse_schedule(fields.at("schedule").get<std::string>());
  fields.at("common_bytes").get_to(signature.common_bytes);
  fields.at("per_worker_bytes").get_to(signature.per_worker_bytes);
  fields.at("prepared_key").get_to(signature.prepared_key);
  fields.at("prepared_bytes").get_to(signature.prepared_bytes);
  const Json::binary_t& bytes = fields.at("object").get_binary();
  object.assign(bytes.begin(), bytes.end());
  return task;
}

}  // namespace

CodeCache::CodeCache(const Target& target)
    : folder_(chosen_folder()),
      build_and_target_(fmt::format("{} {} {} {} {} {} {} {}\n", kBuild, target.key(), target.name(),
                                    fmt::join(target.timed_cycles | std::views::values, " "), target.threads,
                                    target.l1_bytes, target.l2_bytes, target.l3_bytes)) {}

fs::path CodeCache::file_for(const std::string& request) const {
  return folder_ / (stable_hash(build_and_target_ + request) + std::string(kExtension));
}

std::optional<CompiledTask> CodeCache::find(const std::string& request) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path file = file_for(request);
  // What is in it will run, so it must be this user's own.
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || status.st_uid != geteuid()) return std::nullopt;
  std::ifstream stream(file, std::ios::binary);
  std::string checksum;
  std::getline(stream, checksum);
  const std::string encoded = (std::ostringstream() << stream.rdbuf()).str();
  if (checksum != stable_hash(encoded)) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
  try {
    return decode(encoded);
  } catch (const Error&) {
    return std::nullopt;  // A schedule may be longer than the parser takes.
  }
}

void CodeCache::store(const std::string& request, const CompiledTask& task) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  const std::string encoded = encode(task);
  const fs::path file = file_for(request);
  const fs::path unfinished = folder_ / fmt::format("{}-{}{}", file.stem().string(), gettid(), kExtension);
  std::ofstream(unfinished, std::ios::binary) << stable_hash(encoded) << '\n' << encoded;
  fs::rename(unfinished, file, ignored);
}

void CodeCache::trim() const {
  std::error_code error;
  std::multimap<fs::file_time_type, std::pair<fs::path, std::uintmax_t>> oldest_first;
  std::uintmax_t total = 0;
  for (fs::directory_iterator entry(folder_, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::uintmax_t bytes = entry->file_size(error);
    if (error || entry->path().extension() != kExtension) continue;
    total += bytes;
    oldest_first.emplace(entry->last_write_time(error), std::pair(entry->path(), bytes));
  }
  for (auto oldest = oldest_first.begin(); total > kMaxBytes; ++oldest) {
    fs::remove(oldest->second.first, error);
    total -= oldest->second.second;
  }
}

}  // namespace lw::engine
