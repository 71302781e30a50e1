#include "tools/dataset/files.h"

#include <sys/file.h>
#include <zlib.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "session/tuning/cost_model_file.h"
#include "support/base/descriptor.h"
#include "support/base/extension.h"
#include "support/base/files.h"

// The names of these members are those of the stored format. A file may lack any that are newer than it.
namespace lw::measure {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Candidate, variant, schedule)
}  // namespace lw::measure

namespace lw::inline target {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Target, isa, processor, vector_bytes, vector_registers,
                                                fma_in_flight, l1_bytes, l2_bytes, l3_bytes, threads,
                                                features, timed_cycles)
}  // namespace lw::inline target

namespace lw::dataset {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Use, network, dims, calls, weight_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ListedTask, name, variants, flops, uses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TimedProgram, candidate, speedups, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Survey, task, target, compiler, cold_weights, reference,
                                                reference_seconds, programs, suggested, seed, measured_at)

namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr std::string_view kFormat = "loopwright-dataset";
constexpr int kVersion = 1;
constexpr std::string_view kEnding = ".jsonl.gz";
constexpr size_t kMostMebibytes = 2048;

Survey checked(Survey survey) {
  const Target& target = survey.target;
  if (std::min<int64_t>({target.vector_bytes / 16, target.vector_registers, target.fma_in_flight,
                         target.l1_bytes, target.l2_bytes, target.l3_bytes, target.threads}) < 1)
    fail("no machine has such a target");
  const auto is_timed = [](const TimedProgram& program) {
    return std::ranges::all_of(program.speedups, [](double speedup) { return speedup > 0; });
  };
  if (survey.reference_seconds <= 0 || !std::ranges::all_of(survey.programs, is_timed))
    fail("times and speed-ups must be positive");
  return survey;
}

void read_line(const Json& line, Dataset& dataset) {
  if (line.contains("format")) {
    if (line.at("format") != kFormat) fail("it is not a dataset");
    if (line.at("version").get<int>() > kVersion) fail("it is a dataset of a newer version of Loopwright");
  } else if (line.contains("programs")) {
    dataset.surveys.push_back(checked(line.get<Survey>()));
  } else {
    auto task = line.get<ListedTask>();
    if (task.variants.empty() || task.uses.empty()) fail("a task needs a variant and a use");
    dataset.add(std::move(task));
  }
}

void read_into(Dataset& dataset, const fs::path& file) {
  std::istringstream lines(read_file(file, kMostMebibytes));
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    try {
      if (line.find_first_not_of(" \t\r") != std::string::npos) read_line(Json::parse(line), dataset);
    } catch (const std::runtime_error& error) {
      fail("{}:{}: {}", file.string(), number, error.what());
    } catch (const Json::exception& error) {
      fail("{}:{}: {:.200}", file.string(), number, error.what());
    }
  }
}

std::string line_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

/// Members of a gzip file may simply follow each other, so nothing is compressed twice.
void append(const fs::path& file, std::string lines) {
  const Descriptor folder(open(file.parent_path().c_str(), O_RDONLY | O_CLOEXEC),
                          "open " + file.parent_path().string());
  while (flock(folder.number(), LOCK_EX) != 0 && errno == EINTR) {
  }
  const std::string partial = fmt::format("{}.{}.partial", file.string(), gettid());
  std::error_code error;
  if (fs::exists(file)) {
    fs::copy_file(file, partial, fs::copy_options::overwrite_existing, error);
  } else {
    fs::remove(partial, error);
    lines.insert(0, line_of({{"format", kFormat}, {"version", kVersion}}));
  }
  if (!error) {
    gzFile out = gzopen(partial.c_str(), "ab9e");
    const bool written = out != nullptr && gzfwrite(lines.data(), 1, lines.size(), out) == lines.size();
    if (gzclose(out) != Z_OK || !written || !sync_to_disk(partial))
      error.assign(errno, std::generic_category());
  }
  if (!error) fs::rename(partial, file, error);
  if (!error) return;
  std::remove(partial.c_str());
  fail("cannot write {}: {}", file.string(), error.message());
}

}  // namespace

Dataset read_dataset(const fs::path& folder) {
  if (folder.empty()) return read_dataset(tuning::shipped_data() / "dataset");
  std::error_code error;
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    // Archives from a Mac have a hidden companion for each file.
    const std::string name = entry.path().filename().string();
    if (has_extension(name, kEnding) && !name.starts_with('.')) files.insert(entry.path());
  }
  if (error) fail("cannot read the dataset {}: {}", folder.string(), error.message());
  Dataset dataset;
  for (const fs::path& file : files) read_into(dataset, file);
  // Shards of different counts overlap.
  std::set<std::pair<std::string, std::string>> seen;
  std::erase_if(dataset.surveys,
                [&](const Survey& survey) { return !seen.emplace(survey.task, survey.hardware()).second; });
  for (const Survey& survey : dataset.surveys) {
    if (!dataset.tasks.contains(survey.task))
      fail("{} has programs of the task {}, but no file that lists that task", folder.string(), survey.task);
  }
  return dataset;
}

Dataset open_for_writing(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("cannot make the folder '{}': {}", folder.string(), error.message());
  return read_dataset(folder);
}

void append_tasks(const fs::path& folder, std::span<const ListedTask> tasks) {
  std::string lines;
  for (const ListedTask& task : tasks) lines += line_of(task);
  append(folder / fmt::format("tasks{}", kEnding), std::move(lines));
}

void append_survey(const fs::path& folder, const Survey& survey, int shard, int shards) {
  const Target& target = survey.target;
  const std::string part = shards == 1 ? "" : fmt::format("-{}of{}", shard, shards);
  append(folder /
             fmt::format("{}-{}-{}threads{}{}", target.isa, target.processor, target.threads, part, kEnding),
         line_of(survey));
}

}  // namespace lw::dataset
