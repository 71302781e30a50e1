#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "loopwright/database.h"
#include "report.h"
#include "text.h"
#include "verbs.h"

namespace lw::cli {
namespace {

Report added(std::int64_t records) {
  return {.json = json_object({{"added", records}}), .text = fmt::format("Added {} records\n", records)};
}

}  // namespace

Report db_list(const Arguments& arguments) {
  const loopwright::RecordListing listing = loopwright::list_records(arguments.options.db);
  Json tasks = Json::array();
  std::vector<std::vector<std::string>> rows{{"task", "target", "threads", "records", "failed", "speed-up"}};
  for (const loopwright::TaskRecords& task : listing.tasks) {
    tasks.push_back({{"task", task.task},
                     {"target", task.target},
                     {"threads", task.threads},
                     {"records", task.records},
                     {"failed", task.failed},
                     {"speedup", task.speedup},
                     {"latency_ms", task.latency_ms ? Json(*task.latency_ms) : Json()}});
    rows.push_back({task.task, task.target, std::to_string(task.threads), std::to_string(task.records),
                    std::to_string(task.failed), fmt::format("{:.2f}", task.speedup)});
  }
  const std::string db = listing.db;
  return {.json = json_object({{"db", db}, {"records", listing.records}, {"tasks", tasks}}),
          .text = fmt::format("{}{} records in {}\n", tasks.empty() ? "" : table(rows), listing.records,
                              printable(db))};
}

Report db_export(const Arguments& arguments) {
  const std::string file = arguments.files.front();
  const std::int64_t records = loopwright::export_records(arguments.options.db, file);
  return {.json = json_object({{"records", records}}),
          .text = fmt::format("Wrote {} records to {}\n", records, printable(file))};
}

Report db_import(const Arguments& arguments) {
  return added(loopwright::import_records(arguments.options.db, arguments.files));
}

Report db_merge(const Arguments& arguments) {
  return added(loopwright::merge_records(arguments.options.db, arguments.files));
}

}  // namespace lw::cli
