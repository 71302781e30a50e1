#pragma once

// A dataset's folder holds files of gzipped JSON lines, which docs/reference/dataset.md describes.

#include <filesystem>
#include <span>

#include "tools/dataset/dataset.h"

namespace lw::dataset {

/// Every `.jsonl.gz` file of the folder; an empty path means the shipped one.
Dataset read_dataset(const std::filesystem::path& folder);
/// The same, but it makes a folder that is missing.
Dataset open_for_writing(const std::filesystem::path& folder);

// A kill leaves a file as it was before these, or as it is after. Processes may share the folder.
void append_tasks(const std::filesystem::path& folder, std::span<const ListedTask> tasks);
/// To the file of the survey's hardware and this shard.
void append_survey(const std::filesystem::path& folder, const Survey& survey, int shard, int shards);

}  // namespace lw::dataset
