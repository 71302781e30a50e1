#include "tuner/records/network_record.h"

#include <nlohmann/json.hpp>

#include "support/base/error.h"

namespace loopwright {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LayerPrecision, name, format, f32_ms, ms, error, least, most)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TunedPrecision, tolerance, error, speedup, layers)
}  // namespace loopwright

namespace lw::records {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NetworkRecord, model, target, measured_at, precision, conditions,
                                   exceptions)

std::string to_text(const NetworkRecord& record) {
  return nlohmann::json(record).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

NetworkRecord read_network_record(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<NetworkRecord>();
  } catch (const nlohmann::json::exception& error) {
    fail("this is not the record of a network: {}", error.what());
  }
}

}  // namespace lw::records
