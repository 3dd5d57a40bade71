// Users' files: scenes, their descriptions, data to import, and workloads.
#include <fstream>
#include <typeinfo>

#include "base/files.h"
#include "base/strings.h"
#include "base/text.h"
#include "bench/embedded_files.h"
#include "bench/records/plan.h"
#include "fuzz/sandbox.h"
#include "fuzz/target.h"
#include "media/experiments/generator.h"
#include "media/mpeg7/shredding.h"
#include "media/store/store.h"
#include "transfer/export.h"
#include "transfer/import.h"

namespace gemel::fuzz {
namespace {

void Ignore(const std::string& /*note*/) {}

client::Target TargetOf(Protocol protocol, Sandbox& sandbox) {
  return {.protocol = protocol, .connect = [&sandbox] { return sandbox.Connect(); }};
}

/// For code that refuses with a plain std::runtime_error. The libraries throw more special ones.
template <class Work>
void AllowPlainErrors(Work work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    if (typeid(error) != typeid(std::runtime_error)) throw;
  }
}

/// Nothing if it is refused. An Inline finds the examples beside it.
std::optional<media::Entry> EntryOf(std::string_view file) try {
  return media::MakeEntry(ProjectPath("examples/media/changed.x3d"), std::string(file), Ignore);
} catch (const media::Refusal&) {
  return std::nullopt;
}

/// The XML among the strings of the Python tests. What Python would fill in is left in braces.
Inputs FragmentsInTests() {
  Inputs fragments;
  for (const char* test : {"test_media_geometry.py", "test_media_files.py"}) {
    const std::string source = ReadFile(ProjectPath("tests/app/") + test);
    bool goes_on = false;
    const std::vector<std::string_view> parts = Split(source, "\"");
    for (std::size_t i = 1; i + 1 < parts.size(); i += 2) {
      if (!goes_on && !Trimmed(parts[i]).starts_with('<')) continue;
      (goes_on ? fragments.back() : fragments.emplace_back()) += parts[i];
      goes_on = Trimmed(parts[i + 1]).empty() || Trimmed(parts[i + 1]) == "f";
    }
  }
  return fragments;
}

/// Numbers inside an attribute, and points elsewhere.
std::string WithBracesFilled(std::string xml) {
  for (auto open = xml.find('{'); open != xml.npos; open = xml.find('{', open)) {
    const bool is_content = xml[open - 1] == '>';
    xml.replace(open, xml.find('}', open) + 1 - open,
                is_content ? "<Coordinate point='0 0 0, 2 0 0, 0 3 0, 0 0 4'/>" : "0 1 2");
  }
  return xml;
}

Inputs Scenes() {
  constexpr std::size_t kGeneratedScenes = 10;
  Inputs scenes = ProjectFiles("examples/media", ".x3d");
  media::GenerateScenes(kGeneratedScenes, 1, [&](const std::string&, std::string text) {
    scenes.push_back(std::move(text));
  });
  for (const std::string& fragment : FragmentsInTests()) {
    scenes.push_back(fmt::format("<X3D><Scene><Group>{0}</Group><Shape>{0}</Shape></Scene></X3D>",
                                 WithBracesFilled(fragment)));
  }
  return scenes;
}

class X3dTarget final : public Target {
 public:
  Inputs Seeds() const override { return Scenes(); }
  void Run(std::string_view input) const override { EntryOf(input); }
};

/// Whatever is accepted must come back unchanged from the form that each database keeps.
class Mpeg7Target final : public Target {
 public:
  Inputs Seeds() const override {
    Inputs seeds{
        "<?xml version='1.0' encoding='ISO-8859-1'?><!DOCTYPE Mpeg7><?a b?><?c ?><m:Mpeg7 "
        "xmlns:m='u'>"
        "<a.b xml:space='preserve'> x<!-- c --><B/><![CDATA[<]]>&#233;<C/><B>&amp;</B></a.b>"
        "</m:Mpeg7><!-- d -->"};
    for (const std::string& scene : Scenes()) {
      if (const auto entry = EntryOf(scene)) seeds.push_back(entry->xml);
    }
    return seeds;
  }

  void Run(std::string_view input) const override {
    constexpr std::size_t kOneStoredIn = 16;
    const std::optional<media::Entry> entry = EntryOf(input);
    if (!entry) return;
    const media::XmlFile xml(entry->xml);
    // Its own text may be indented otherwise, if CDATA has been joined to its neighbours.
    const std::string printed = media::PrintXml(xml.document());
    RequireRoundTrips(xml, printed);
    if (input.size() % kOneStoredIn == 0) Store(Protocol::kMongodb, *entry, printed);
    if (input.size() % kOneStoredIn == 1) Store(Protocol::kCql, *entry, printed);
  }

 private:
  static void RequireRoundTrips(const media::XmlFile& xml, const std::string& printed) {
    const media::Summary summary = media::SummaryOf(xml.root());
    const double likeness = Likeness(summary, summary);
    if (!(likeness >= 0 && likeness <= 1.001)) throw Finding{"a likeness is not from 0 to 1"};

    std::string bytes;
    document::bson::Builder fields(bytes);
    media::AddAsFields(xml.document(), fields);
    pugi::xml_document from_fields;
    media::AddFromFields(fields.Finish(), from_fields);
    if (media::PrintXml(from_fields) != printed) throw Finding{"a document changes the XML"};

    pugi::xml_document from_rows;
    media::RowAssembler assembler(from_rows);
    media::VisitRows(xml.document(), "", std::bind_front(&media::RowAssembler::Add, &assembler));
    if (media::PrintXml(from_rows) != printed) throw Finding{"rows change the XML"};
  }

  static void Store(Protocol protocol, const media::Entry& entry, const std::string& printed) try {
    Sandbox sandbox(protocol, {});
    SeededRandom random(1);
    const auto store =
        media::OpenStore(TargetOf(protocol, sandbox),
                         {.database = "media", .clock = sandbox.clock(), .random = random});
    store->Create();
    store->Put({&entry, 1});
    if (store->Xml(entry.name) != printed) throw Finding{"a store changes the XML"};
    store->Search({}, media::Indexes::kUsed, [](std::string_view, const media::Summary&) {});
    store->SumHistograms(media::Aggregation::kPipeline);
  } catch (const Sandbox::OutOfTurns&) {  // NOLINT(bugprone-empty-catch)
  }
};

constexpr std::string_view kDataFiles[] = {
    R"(id,name,when,price,a.b,tags.0,ok
1,"x, ""y""",2024-01-31T12:00:00Z,1.50,7,a,true
2,É,2024-02-29,-1e3,,b,false
)",
    "sep=;\nA title\n\nid;when;price\r\n1;31.01.2024 12:00;\"1.234,50\"\r\n2;1/2/24;(5) €\r\n",
    "_id\tn\n007\t9223372036854775807\n8\t12%\n",
    R"({"_id": {"$oid": "000000000000000000000001"}, "at": {"$date": "2024-01-31T12:00:00Z"}}
{"n": {"$numberLong": "1"}, "d": {"$numberDecimal": "1.5"}, "at": {"$date": {"$numberLong": "1"}}}
{"b": {"$binary": {"base64": "AA==", "subType": "04"}}, "t": {"$timestamp": {"t": 1, "i": 2}}}
{"r": {"$regularExpression": {"pattern": "a", "options": "i"}}, "k": {"$minKey": 1}})",
    R"(/* A comment. */ [{"id": 1, "a": [1, 2.5], "b": {"c": [{"d": null}]}}, {"id": 2, "a": []}])",
    R"({"type": "FeatureCollection", "features": [{"type": "Feature", "id": 1,
"geometry": {"type": "Point", "coordinates": [1, 2]}, "properties": {"name": "\u00e9"}}]})",
    ("<?xml version='1.0'?><!DOCTYPE r [<!ENTITY e 'x'>]><rows><row id='1'><a>1.5</a><b>&e;</b>"
     "<b><c/>y</b></row><row id='2'><a>2</a></row></rows>"),
};

/// The first byte chooses a collection or a table, and how the file is exported again.
class ImportTarget final : public Target {
 public:
  Inputs Seeds() const override {
    Inputs seeds;
    for (const std::string_view file : kDataFiles) {
      for (const char choice : {'0', '1', '2', '5'}) seeds.push_back(choice + std::string(file));
    }
    // Exported XML says what type each value has.
    for (std::size_t i = 0, count = seeds.size(); i < count; ++i) {
      if (seeds[i].front() != '2') continue;
      Run(seeds[i]);
      seeds.push_back('2' + ReadFile(exported_));
    }
    return seeds;
  }

  void Run(std::string_view input) const override {
    using transfer::Format;
    constexpr Format kFormats[] = {Format::kJsonLines, Format::kCsv, Format::kXml};
    if (input.empty()) return;
    const auto choice = static_cast<std::uint8_t>(input.front());
    const Protocol protocol = choice % 2 == 0 ? Protocol::kMongodb : Protocol::kCql;
    std::ofstream(imported_) << input.substr(1);

    Sandbox sandbox(protocol, {});
    SeededRandom random(1);
    const client::Target target = TargetOf(protocol, sandbox);
    const transfer::Place place{"data", "records"};
    try {
      AllowPlainErrors([&] {
        transfer::ImportResult result;
        Import(target, {.paths = {imported_}, .place = place},
               {Ignore, Ignore, [](const std::string&, double) {}}, sandbox.clock(), random,
               result);
        const transfer::ExportOptions options{.path = exported_,
                                              .overwrites = true,
                                              .place = place,
                                              .format = kFormats[choice % std::size(kFormats)]};
        Export(target, options, Ignore, [](std::size_t) {});
      });
    } catch (const client::ClientError&) {  // NOLINT(bugprone-empty-catch): the server refused.
    }
  }

 private:
  TemporaryFolder folder_;
  std::string imported_ = folder_.path() / "imported";
  std::string exported_ = folder_.path() / "exported";
};

class WorkloadTarget final : public Target {
 public:
  Inputs Seeds() const override {
    Inputs seeds;
    for (const EmbeddedFile& file : bench::WorkloadFiles()) seeds.emplace_back(file.text);
    return seeds;
  }

  void Run(std::string_view input) const override {
    AllowPlainErrors([&] { bench::ParsePlan(input, "workload.toml"); });
  }
};

}  // namespace

std::unique_ptr<Target> MakeX3dTarget() { return std::make_unique<X3dTarget>(); }
std::unique_ptr<Target> MakeMpeg7Target() { return std::make_unique<Mpeg7Target>(); }
std::unique_ptr<Target> MakeImportTarget() { return std::make_unique<ImportTarget>(); }
std::unique_ptr<Target> MakeWorkloadTarget() { return std::make_unique<WorkloadTarget>(); }

}  // namespace gemel::fuzz
