#include "session/code_cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>

#include "base/cache_folder.h"
#include "base/error.h"
#include "base/worker_program.h"
#include "lang/parse.h"
#include "records/record.h"

namespace lw {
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
  return fmt::format("{} {} {}.{}", compiler_version(), file.st_size, file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec);
}

const std::string kBuild = describe_build();

std::string encode(const CompiledTask& task) {
  const auto& [choice, signature, object] = task;
  std::ostringstream text;
  text << choice.variant << ' ' << choice.tuned << ' ' << signature.common_bytes << ' '
       << signature.per_worker_bytes << ' ' << std::quoted(to_text(choice.schedule))
       << std::quoted(signature.prepared_key) << std::quoted(object);
  for (const size_t bytes : signature.prepared_bytes) text << ' ' << bytes;
  return text.str();
}

CompiledTask decode(const std::string& encoded) {
  CompiledTask task;
  auto& [choice, signature, object] = task;
  std::istringstream text(encoded);
  std::string schedule;
  text >> choice.variant >> choice.tuned >> signature.common_bytes >> signature.per_worker_bytes >>
      std::quoted(schedule) >> std::quoted(signature.prepared_key) >> std::quoted(object);
  for (size_t bytes = 0; text >> bytes;) signature.prepared_bytes.push_back(bytes);
  choice.schedule = parse_schedule(schedule);
  return task;
}

}  // namespace

CodeCache::CodeCache(const Target& target)
    : folder_(chosen_folder()),
      build_and_target_(fmt::format("{} {} {} {} {} {}\n", kBuild, target.key(), target.threads,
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

}  // namespace lw
