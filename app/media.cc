#include "app/media.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "app/console.h"
#include "base/files.h"
#include "media/experiments/generator.h"
#include "media/mpeg7/describe.h"
#include "media/store/store.h"
#include "media/x3d/geometry.h"

namespace gemel::app {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::size_t kUsualLikenessLimit = 10;

void Note(const std::string& note) { fmt::print(stderr, "gemel: {}\n", note); }

void Print(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "standard output");
  }
}

/// The stores that the options name: one server, or both layers of a data folder.
class Stores {
 public:
  Stores(const TargetOptions& options, IfNoFolder if_no_folder)
      : targets_(OpenTargets(options, if_no_folder)) {
    for (const client::Target& target : targets_) {
      stores_.push_back(media::OpenStore(
          target, {.database = target.DatabaseOr("media"), .clock = clock_, .random = random_}));
    }
  }

  const std::vector<std::unique_ptr<media::Store>>& all() const { return stores_; }

  /// The first into which anything has been loaded.
  media::Store& Loaded() const {
    for (const auto& store : stores_) {
      if (store->Exists()) return *store;
    }
    throw std::runtime_error(fmt::format("'{}' of {} holds no descriptions: run gemel media load",
                                         targets_.front().DatabaseOr("media"),
                                         targets_.front().label));
  }

 private:
  SystemClock clock_;
  SystemRandom random_;
  std::vector<client::Target> targets_;
  std::vector<std::unique_ptr<media::Store>> stores_;
};

media::Filter FilterOf(const MediaOptions& options) {
  media::Filter filter{.least_volume = options.least_volume, .most_volume = options.most_volume};
  for (const std::string& type : options.shapes)
    filter.shapes.push_back(media::x3d::TypeSpelt(type));
  for (const std::string& text : options.colours) {
    const std::optional<media::Colour> colour = media::Colour::Parse(text);
    if (!colour) {
      throw std::runtime_error(fmt::format(
          "'{}' is not a colour: give a name such as red, or #ff0000, or 255,0,0", text));
    }
    filter.colours.push_back(colour->bin());
  }
  for (std::optional<double>* volume : {&filter.least_volume, &filter.most_volume}) {
    if (*volume && !(**volume >= 0)) throw std::runtime_error("a volume is a number from 0 up");
  }
  return filter;
}

struct Match {
  std::string name;
  media::Summary summary;
  std::optional<double> likeness;
};

/// A file if there is one, and otherwise a stored name.
media::Summary SummaryOfModel(const std::string& name, media::Store& store) {
  const std::optional<std::string> xml =
      fs::exists(name) ? media::ReadEntry(name, Note).xml : store.Xml(media::NameOfFile(name));
  if (!xml) throw std::runtime_error(name + " is neither a file nor a stored description");
  return media::SummaryOf(media::XmlFile(*xml).root());
}

/// A file may have been loaded under another spelling of its path.
bool IsSameScene(std::string_view stored_name, const std::string& given, bool has_same_summary) {
  std::error_code ignored;
  return stored_name == media::NameOfFile(given) ||
         (has_same_summary && fs::equivalent(stored_name, given, ignored));
}

std::vector<Match> FindMatches(const MediaOptions& options) {
  const media::Filter filter = FilterOf(options);
  const Stores stores(options.target, IfNoFolder::kFail);
  media::Store& store = stores.Loaded();
  std::optional<media::Summary> model;
  if (options.like) model = SummaryOfModel(*options.like, store);
  const std::size_t limit = options.limit.value_or(model ? kUsualLikenessLimit : SIZE_MAX);

  // A heap, with the worst match on top.
  std::vector<Match> matches;
  const auto is_better = [](const Match& left, const Match& right) {
    return std::tie(right.likeness, left.name) < std::tie(left.likeness, right.name);
  };
  store.Search(filter, media::Indexes::kUsed, [&](std::string_view name, const auto& summary) {
    if (model && IsSameScene(name, *options.like, summary == *model)) return;
    Match& match = matches.emplace_back(Match{std::string(name), summary});
    if (model) match.likeness = Likeness(*model, summary);
    std::ranges::push_heap(matches, is_better);
    if (matches.size() <= limit) return;
    std::ranges::pop_heap(matches, is_better);
    matches.pop_back();
  });
  std::ranges::sort_heap(matches, is_better);
  return matches;
}

}  // namespace

void DescribeMedia(const MediaOptions& options) {
  media::AboutFile(options.subject, Note, [&](const media::Notify& notify) {
    const media::x3d::Source scene(options.subject, media::ReadInput(options.subject));
    const media::Description description = media::Describe(scene, notify);
    Print(options.json ? description.Json() : description.xml);
  });
}

void LoadMedia(const MediaOptions& options) {
  constexpr std::size_t kBytesPerPut = 16 << 20;
  const std::vector<std::string> files = media::MediaFilesIn(options.paths);
  if (files.empty()) throw std::runtime_error("found no X3D or XML files to load");
  const Stores stores(options.target, IfNoFolder::kCreate);
  for (const auto& store : stores.all()) store->Create();

  const Console console;
  const auto note = [&](const std::string& text) {
    console.Clear();
    Note(text);
  };
  std::size_t loaded = 0;
  std::size_t replaced = 0;
  for (auto file = files.begin(); file != files.end() && !Console::interrupted();) {
    std::vector<media::Entry> entries;
    for (std::size_t bytes = 0;
         file != files.end() && entries.size() < media::kEntriesPerPut && bytes < kBytesPerPut;
         ++file) {
      try {
        const media::Entry& entry = entries.emplace_back(media::ReadEntry(*file, note));
        bytes += entry.original.size() + entry.xml.size();
      } catch (const media::Refusal& refusal) {
        note(fmt::format("refused {}", refusal.what()));
      }
    }
    std::size_t most_replaced = 0;
    for (const auto& store : stores.all())
      most_replaced = std::max(most_replaced, store->Put(entries));
    replaced += most_replaced;
    loaded += entries.size();
    if (file != files.end()) console.Show(fmt::format("loaded {} of {}", loaded, files.size()));
  }
  console.Clear();
  Print(fmt::format("Loaded {} of {} files{}.\n", loaded, files.size(),
                    replaced == 0 ? "" : fmt::format("; {} replaced earlier ones", replaced)));
  Console::ThrowIfInterrupted();
  if (loaded < files.size()) {
    throw std::runtime_error(fmt::format("{} of the files did not load", files.size() - loaded));
  }
}

void GetMedia(const MediaOptions& options) {
  const Stores stores(options.target, IfNoFolder::kFail);
  media::Store& store = stores.Loaded();
  const std::string name = media::NameOfFile(options.subject);
  media::AboutFile(name, Note, [&](const media::Notify&) {
    const std::optional<std::string> bytes =
        options.original ? store.Original(name) : store.Xml(name);
    if (!bytes)
      throw media::Refusal("nothing is stored by this name; gemel media search lists all");
    Print(*bytes);
  });
}

void SearchMedia(const MediaOptions& options) {
  Json list = Json::array();
  std::string lines;
  for (const auto& [name, summary, likeness] : FindMatches(options)) {
    lines += likeness ? fmt::format("{:.4f}  {}\n", *likeness, name) : name + '\n';
    if (!options.json) continue;
    Json& item = list.emplace_back(Json{{"name", name}, {"shapes", summary.shapes}});
    item["volume"] = summary.volume ? Json(*summary.volume) : Json();
    if (likeness) item["likeness"] = *likeness;
  }
  Print(options.json ? list.dump(2) + '\n' : lines);
}

void SumMediaHistograms(const MediaOptions& options) {
  const Stores stores(options.target, IfNoFolder::kFail);
  const media::Totals totals =
      stores.Loaded().SumHistograms(options.method == "mapreduce" ? media::Aggregation::kMapReduce
                                                                  : media::Aggregation::kPipeline);
  double whole = 0;
  for (const auto& [bin, total] : totals) whole += static_cast<double>(total.weight);

  Json list = Json::array();
  std::string table = "colour     scenes       weight    share\n";
  for (const auto& [bin, total] : totals) {
    const std::string colour = media::Colour::AtCentreOf(bin).Hex();
    list.push_back(
        {{"bin", bin}, {"colour", colour}, {"scenes", total.scenes}, {"weight", total.weight}});
    table += fmt::format("{} {:>9} {:>12} {:>7.2f}%\n", colour, total.scenes, total.weight,
                         100 * static_cast<double>(total.weight) / whole);
  }
  Print(options.json ? list.dump(2) + '\n' : table);
}

void GenerateMedia(const MediaOptions& options) {
  const fs::path folder = options.subject;
  fs::create_directories(folder);
  if (!fs::is_empty(folder)) throw std::runtime_error(options.subject + " is not empty");
  media::GenerateScenes(options.scenes, options.seed,
                        [&](const std::string& name, const std::string& text) {
                          FileHandle(folder / name, O_WRONLY | O_CREAT | O_EXCL).Write(text);
                        });
  Print(fmt::format("Wrote {} scenes into {}.\n", options.scenes, options.subject));
}

}  // namespace gemel::app
