#include "app/live/playback.h"

#include <chrono>
#include <nlohmann/json.hpp>

#include "app/inspection_json.h"
#include "app/lessons/engine_venue.h"
#include "app/live/picture.h"
#include "cluster_sim/scenario/scenario.h"
#include "cluster_sim/scenario/stage.h"
#include "cluster_sim/script/lines.h"

namespace gemel::app::live {
namespace {

// It runs inside a server that has other work. `gemel sim` has none of these limits.
constexpr std::chrono::seconds kPatience{30};
constexpr std::size_t kMostFrames = 500;
constexpr std::size_t kMostLinesInAFrame = 200;
/// Of one node's view of another, over all frames.
constexpr std::size_t kMostViews = 2'000'000;

class Camera {
 public:
  void Hear(std::string_view line) {
    if (printed_.size() < kMostLinesInAFrame) printed_.push_back(line);
    if (printed_.size() == kMostLinesInAFrame) printed_.push_back("Later lines are left out.");
  }

  void Shoot(const sim::Step& step, sim::Venue& venue, std::span<const sim::Happening> happenings) {
    Json frame{{"line", step.line.number},
               {"verb", step.verb},
               {"arguments", step.arguments},
               {"printed", std::exchange(printed_, Json::array())},
               {"happenings", ListOf(happenings, venue.kernel())},
               {"engines", JsonOf(InspectEngines(venue))}};
    auto* stage = dynamic_cast<sim::Stage*>(&venue);
    if (stage != nullptr && stage->cluster().is_founded()) {
      frame["picture"] = PictureOf(stage->cluster());
      views_ += stage->kernel().size() * stage->kernel().size();
    }
    frames_.push_back(std::move(frame));
  }

  std::optional<std::string> CauseToStop(sim::Venue& venue) const {
    const bool is_too_much = venue.kernel().size() > kMostNodesPictured ||
                             frames_.size() >= kMostFrames || views_ > kMostViews ||
                             std::chrono::steady_clock::now() > deadline_;
    if (!is_too_much) return std::nullopt;
    return "the page plays no further than this. `gemel sim` runs a scenario of any length";
  }

  Json TakeFrames() { return std::move(frames_); }

 private:
  Json frames_ = Json::array();
  Json printed_ = Json::array();
  std::size_t views_ = 0;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + kPatience;
};

}  // namespace

Json Play(std::string_view script, std::optional<std::uint64_t> seed) try {
  Camera camera;
  const sim::ScenarioResult result =
      sim::RunScenario(script, seed, std::bind_front(&Camera::Hear, &camera),
                       {.make_venue = MakeEngineVenue,
                        .after_step = std::bind_front(&Camera::Shoot, &camera),
                        .cause_to_stop = std::bind_front(&Camera::CauseToStop, &camera)});
  Json run{{"frames", camera.TakeFrames()}};
  if (const auto& failure = result.failure) {
    run["failure"] = {{"line", failure->line}, {"cause", failure->cause}};
  }
  return run;
} catch (const sim::LineError& error) {
  throw sim::BadCommand("{}", error.what());
}

}  // namespace gemel::app::live
