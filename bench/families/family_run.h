#pragma once

#include <map>
#include <memory>

#include "bench/families/family.h"
#include "bench/race.h"

namespace gemel::bench {

/// For each family, how many results each of its requests had; 0 until some server has answered it.
using ResultCounts = std::map<std::string_view, std::vector<std::int64_t>>;

/// One server, loaded for its protocol's families.
class FamilyRun {
 public:
  FamilyRun(const Target& target, const RaceOptions& options, ResultCounts& counts,
            const Progress& progress);
  FamilyRun(const FamilyRun&) = delete;
  FamilyRun& operator=(const FamilyRun&) = delete;
  /// Drops the scratch database, or tells the user that it could not.
  ~FamilyRun();

  /// Times each family once. The first round loads the data.
  std::vector<Measurement> PlayRound(const std::string& label);

 private:
  std::unique_ptr<FamilyDriver> MakeDriver(std::unique_ptr<client::Connection> connection) const;
  Measurement Play(const Family& family);

  Target target_;
  const RaceOptions& options_;
  ResultCounts& counts_;
  const Progress& progress_;
  std::string scratch_name_ = UniqueScratchName();
  std::unique_ptr<FamilyDriver> caretaker_;
  std::uint64_t rounds_played_ = 0;
};

}  // namespace gemel::bench
