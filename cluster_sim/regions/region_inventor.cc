// What the explorer asks of regions: three to five servers, and regions so small that a dozen rows
// split them again and again. Clients also go to servers directly, so they reach one that has lost
// a region and may not know it.
#include <fmt/core.h>

#include "cluster_sim/regions/region_kind.h"

namespace gemel::sim::regions {
namespace {

constexpr int kRounds = 3;
// Each round has more rows than the one before, so that splits do not end with the first.
constexpr int kNewRowsPerRound = 5;

class RegionInventor final : public Inventor {
 public:
  using Inventor::Inventor;

 private:
  void DrawScenario() override {
    Keep(fmt::format("set split-rows {}", Pick({"1", "2", "4"})));
    Keep(fmt::format("set flush-edits {}", Pick({"1", "3", "3", "8"})));
    servers_ = 3 + random().Below(3);
    Keep(fmt::format("region-servers {}", servers_));
    while (nodes().size() < servers_) nodes().push_back(fmt::format("node{}", nodes().size() + 1));
    nodes().emplace_back("master");
    Keep("workload");

    for (int round = 0; round < kRounds; ++round) {
      rows_ += kNewRowsPerRound;
      DrawTrouble();
      Keep("settle");
      for (int row = 0; row < rows_; ++row) Offer(fmt::format("peek r{}", row));
      Keep("check");
    }
  }

  std::string DrawOperation() override {
    const std::string route = random().OneIn(4) ? nodes()[random().Below(servers_)] + ": " : "";
    const std::string_view verb = Pick({"write", "write", "swap", "swap", "peek", "peek"});
    return fmt::format("try {}{} r{}", route, verb, random().Below(rows_));
  }

  std::size_t servers_ = 0;
  int rows_ = 0;
};

}  // namespace

std::unique_ptr<Inventor> MakeInventor(std::uint64_t seed) {
  return std::make_unique<RegionInventor>(seed);
}

}  // namespace gemel::sim::regions
