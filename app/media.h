// `gemel media`: MPEG-7 descriptions of X3D scenes, in either model. Each throws to fail.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "app/target.h"

namespace gemel::app {

struct MediaOptions {
  TargetOptions target;
  bool json = false;
  /// The one file, folder or stored name that the command is about.
  std::string subject;

  std::vector<std::string> paths;
  bool original = false;

  std::vector<std::string> shapes;
  std::vector<std::string> colours;
  std::optional<double> least_volume;
  std::optional<double> most_volume;
  std::optional<std::string> like;
  std::optional<std::size_t> limit;

  std::string method = "pipeline";

  std::size_t scenes = 100;
  std::uint64_t seed = 1;
};

void DescribeMedia(const MediaOptions& options);
/// Loads every file that it can, and then fails if any was refused.
void LoadMedia(const MediaOptions& options);
void GetMedia(const MediaOptions& options);
void SearchMedia(const MediaOptions& options);
void SumMediaHistograms(const MediaOptions& options);
void GenerateMedia(const MediaOptions& options);

}  // namespace gemel::app
