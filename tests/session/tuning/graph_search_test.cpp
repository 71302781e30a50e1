#include "session/tuning/graph_search.h"

#include <gmock/gmock.h>

#include "frontend/lang/parse.h"

namespace lw::tuning {
namespace {

graph::Plan plan_of(const std::vector<std::vector<std::string>>& calls) {
  graph::Plan plan;
  for (const std::vector<std::string>& nodes : calls) {
    plan.calls.push_back({.task = plan.tasks.size(), .nodes = nodes});
    plan.tasks.push_back({{{lang::parse_computation(fmt::format("output Y[] = {}", nodes.size()))}}});
  }
  return plan;
}

TEST(Sites, JoinTheCallsThatCoverTheSameNodes) {
  const graph::Plan fused = plan_of({{"a", "b"}, {"c"}, {"d"}});
  const graph::Plan apart = plan_of({{"a"}, {"b", "c"}, {}, {"d"}});
  const Sites sites(fused, apart);
  std::map<std::set<std::string>, std::tuple<bool, double, double>> found;
  for (size_t site = 0; site < sites.size(); ++site) {
    if (sites.nodes_of(site).empty()) continue;
    found[sites.nodes_of(site)] = {sites.differs(site), sites.times(fused, std::vector{1.0, 2.0, 4.0})[site],
                                   sites.times(apart, std::vector{1.0, 2.0, 4.0, 8.0})[site]};
  }
  EXPECT_EQ(found, (decltype(found){{{"a", "b", "c"}, {true, 3, 7}}, {{"d"}, {false, 4, 8}}}));
}

}  // namespace
}  // namespace lw::tuning
