#include "report.h"

#include <nlohmann/json.hpp>

namespace lw::cli {

Json& Report::operator[](const std::string& key) const { return (*json)[key]; }

std::shared_ptr<Json> json_object(Json members) { return std::make_shared<Json>(std::move(members)); }

}  // namespace lw::cli
