#include "media/experiments/experiments.h"

#include <fmt/core.h>

#include <algorithm>

#include "media/experiments/file_store.h"
#include "media/experiments/generator.h"
#include "media/mpeg7/describe.h"
#include "media/mpeg7/shredding.h"

namespace gemel::media {

struct Corpus {
  struct Facts {
    std::string root_name;
    std::int64_t value_bytes = 0;
  };
  struct Query {
    Filter filter;
    /// Sorted.
    std::vector<std::string> names;
  };

  std::vector<Entry> entries;
  /// For each entry.
  std::vector<Facts> facts;
  /// The order in which entries are fetched, as if by many users.
  std::vector<std::size_t> order;
  Tally field_values;
  Totals totals;
  std::vector<Query> queries;
};

namespace {

constexpr std::string_view kField =
    "/Mpeg7/Description/MultimediaContent/StructuredCollection/Collection/DescriptorCollection/"
    "Descriptor/Geometry3D/@ObjectType";
constexpr const char* kAddedDescriptor = "AddedDescriptor";

// Enough of each that a round on 10,000 scenes is long enough to time.
constexpr std::size_t kFewestFetches = 2000;
constexpr std::size_t kIndexedSearches = 300;
constexpr std::size_t kScans = 5;
constexpr std::size_t kAudited = 200;

/// Each asks for a colour of some scene, and a volume near that scene's.
void AddQueries(Corpus& corpus, const std::vector<Summary>& summaries, Random& random) {
  constexpr double kVolumeFactor = 1.25;
  for (std::size_t i = 0; i < kIndexedSearches; ++i) {
    const Summary& model = summaries[random.Below(summaries.size())];
    const Bin colour =
        model.histogram.empty()
            ? 0
            : std::next(model.histogram.begin(), random.Below(model.histogram.size()))->first;
    const double volume = model.volume.value_or(0);
    Corpus::Query query{{.colours = {colour},
                         .least_volume = volume / kVolumeFactor,
                         .most_volume = volume * kVolumeFactor}};
    for (std::size_t j = 0; j < summaries.size(); ++j) {
      if (query.filter.Matches(summaries[j])) query.names.push_back(corpus.entries[j].name);
    }
    std::ranges::sort(query.names);
    corpus.queries.push_back(std::move(query));
  }
}

std::shared_ptr<const Corpus> CorpusOf(std::vector<Entry> entries, std::uint64_t seed) {
  SeededRandom random(seed);
  Corpus corpus{.entries = std::move(entries)};
  std::vector<Summary> summaries;
  for (const Entry& entry : corpus.entries) {
    const XmlFile xml(entry.xml);
    Corpus::Facts& facts = corpus.facts.emplace_back(Corpus::Facts{xml.root().name()});
    VisitRows(xml.document(), "", [&](std::string_view path, std::string_view value) {
      facts.value_bytes += std::ssize(value);
      if (WithoutPositions(path) == kField) ++corpus.field_values[std::string(value)];
    });
    for (const auto& [bin, weight] : summaries.emplace_back(SummaryOf(xml.root())).histogram) {
      corpus.totals[bin].Add(weight);
    }
    corpus.order.push_back(corpus.order.size());
    std::swap(corpus.order.back(), corpus.order[random.Below(corpus.order.size())]);
  }
  AddQueries(corpus, summaries, random);
  return std::make_shared<const Corpus>(std::move(corpus));
}

/// False only for well-formed XML of another kind.
bool MayBeMedia(const std::string& file) {
  if (file.ends_with(".x3d")) return true;
  try {
    const XmlFile xml(ReadInput(file));
    return IsX3d(xml.root()) || LocalName(xml.root()) == "Mpeg7";
  } catch (const Refusal&) {
    return true;
  }
}

void Require(bool is_right, std::string_view what) {
  if (!is_right) throw std::runtime_error(fmt::format("a wrong answer: {}", what));
}

/// A shape spectrum, as in the study's Shape3D. It differs from round to round, since a
/// server may skip a write that changes nothing.
class NewDescriptor {
 public:
  explicit NewDescriptor(int round) {
    constexpr int kSpectrumBins = 100;
    constexpr int kBitsPerBin = 12;
    constexpr int kLevels = 1 << kBitsPerBin;
    SeededRandom random(round);
    std::string spectrum;
    for (int i = 0; i < kSpectrumBins; ++i) spectrum += fmt::format("{} ", random.Below(kLevels));
    spectrum.pop_back();
    pugi::xml_node element = xml_.append_child(kAddedDescriptor);
    element.append_attribute("type") = "Shape3DType";
    element.append_attribute("bitsPerBin") = kBitsPerBin;
    element.append_child("Spectrum").text() = spectrum.c_str();
    element.append_child("PlanarSurfaces").text() = random.Below(kLevels);
    element.append_child("SingularSurfaces").text() = random.Below(kLevels);
    VisitRows(element, "",
              [&](auto, std::string_view value) { value_bytes_ += std::ssize(value); });
  }

  pugi::xml_node element() const { return xml_.first_child(); }
  std::int64_t value_bytes() const { return value_bytes_; }

 private:
  pugi::xml_document xml_;
  std::int64_t value_bytes_ = 0;
};

class StoreExperiments final : public Experiments {
 public:
  StoreExperiments(const client::Target& target, const StorageTerms& terms, std::size_t connections,
                   std::shared_ptr<const Corpus> corpus)
      : corpus_(std::move(corpus)), is_in_process_(!target.connect()->descriptor()) {
    const StoreOptions options{target.database, /*can_avoid_indexes=*/true, terms, clock_, random_};
    while (stores_.size() < connections) stores_.push_back(OpenStore(target, options));
  }

  explicit StoreExperiments(std::shared_ptr<const Corpus> corpus)
      : corpus_(std::move(corpus)), has_indexes_(false) {
    stores_.push_back(OpenFileStore());
  }

  std::int64_t Load(const std::function<void()>& check_in) override {
    store().Create();
    for (std::span<const Entry> rest = corpus_->entries; !rest.empty(); check_in()) {
      const std::size_t count = std::min(rest.size(), kEntriesPerPut);
      store().Put(rest.first(count));
      rest = rest.subspan(count);
    }
    return std::ssize(corpus_->entries);
  }

  std::vector<Step> Steps() override {
    return {
        {"fetch", [this] { return Fetch(); }},
        {"read_field", [this] { return ReadField(); }},
        {"write", [this] { return Write(); }},
        {"search_indexed", [this] { return Search(Indexes::kUsed); }},
        {"search_scan", [this] { return Search(Indexes::kAvoided); }},
        {"map_reduce", [this] { return SumHistograms(Aggregation::kMapReduce); }},
    };
  }

  void Audit() override {
    SumHistograms(Aggregation::kPipeline);
    for (const std::size_t i : std::span(corpus_->order).first(std::min(kAudited, size()))) {
      const Entry& entry = corpus_->entries[i];
      const XmlFile expected(entry.xml);
      if (added_) expected.root().append_copy(added_->element());
      Require(store().Xml(entry.name) == PrintXml(expected.document()), "the XML of " + entry.name);
      Require(store().Original(entry.name) == entry.original, "the original of " + entry.name);
    }
  }

 private:
  Store& store() { return *stores_.front(); }
  std::size_t size() const { return corpus_->entries.size(); }

  /// Keeps one operation in flight on each store, and gives each half the operation's number.
  std::int64_t InTurn(std::size_t count, const auto& send, const auto& receive) {
    const auto call = [&](const auto& half, std::size_t operation) {
      half(*stores_[operation % stores_.size()], operation);
    };
    // In this process a reply waits for a commit, which a whole wave of requests should share.
    const std::size_t wave = is_in_process_ ? stores_.size() : 1;
    for (std::size_t sent = 0, received = 0; received < count;) {
      while (sent < std::min(count, received + stores_.size())) call(send, sent++);
      for (const std::size_t end = std::min(sent, received + wave); received < end;) {
        call(receive, received++);
      }
    }
    return static_cast<std::int64_t>(count);
  }

  std::int64_t Fetch() {
    const std::int64_t added_bytes = added_ ? added_->value_bytes() : 0;
    const auto chosen = [&](std::size_t operation) { return corpus_->order[operation % size()]; };
    return InTurn(
        std::max(size(), kFewestFetches),
        [&](Store& store, std::size_t n) { store.SendFetch(corpus_->entries[chosen(n)].name); },
        [&](Store& store, std::size_t n) {
          Require(store.ReceiveFetch() == corpus_->facts[chosen(n)].value_bytes + added_bytes,
                  corpus_->entries[chosen(n)].name);
        });
  }

  std::int64_t ReadField() {
    for (std::size_t i = 0; i < kScans; ++i) {
      Require(store().ReadField(std::string(kField)) == corpus_->field_values,
              "the field's values");
    }
    return kScans;
  }

  /// File after file, as an extractor would.
  std::int64_t Write() {
    added_.emplace(++writes_);
    return InTurn(
        size(),
        [&](Store& store, std::size_t i) {
          store.SendDescriptor(corpus_->entries[i].name, corpus_->facts[i].root_name,
                               added_->element());
        },
        [](Store& store, std::size_t) { store.ReceiveAcknowledgement(); });
  }

  std::int64_t Search(Indexes indexes) {
    const std::size_t count = indexes == Indexes::kUsed && has_indexes_ ? kIndexedSearches : kScans;
    for (const Corpus::Query& query : std::span(corpus_->queries).first(count)) {
      std::vector<std::string> names;
      store().Search(query.filter, indexes,
                     [&](std::string_view name, const Summary&) { names.emplace_back(name); });
      std::ranges::sort(names);
      Require(names == query.names, "the scenes that a search found");
    }
    return static_cast<std::int64_t>(count);
  }

  std::int64_t SumHistograms(Aggregation aggregation) {
    Require(store().SumHistograms(aggregation) == corpus_->totals, "the sum of the histograms");
    return 1;
  }

  std::shared_ptr<const Corpus> corpus_;
  bool is_in_process_ = false;
  bool has_indexes_ = true;
  SystemClock clock_;
  SystemRandom random_;
  std::vector<std::unique_ptr<Store>> stores_;
  int writes_ = 0;
  std::optional<NewDescriptor> added_;
};

}  // namespace

std::shared_ptr<const Corpus> GenerateCorpus(std::size_t scenes, std::uint64_t seed) {
  std::vector<Entry> entries;
  GenerateScenes(scenes, seed, [&](const std::string& name, std::string text) {
    entries.push_back(MakeEntry(name, std::move(text), [](const std::string&) {}));
  });
  return CorpusOf(std::move(entries), seed);
}

bool HoldsMedia(const std::string& path) {
  return std::ranges::any_of(MediaFilesIn({path}), [](const std::string& file) {
    return IsNamedAsMedia(file) && MayBeMedia(file);
  });
}

std::shared_ptr<const Corpus> ReadCorpus(const std::string& path, std::uint64_t seed,
                                         const Notify& notify) {
  std::vector<Entry> entries;
  for (const std::string& file : MediaFilesIn({path})) {
    if (MayBeMedia(file)) {
      entries.push_back(ReadEntry(file, notify));
    } else {
      notify(fmt::format("left out {}, which is not X3D or MPEG-7", file));
    }
  }
  if (entries.empty()) throw std::runtime_error(path + " holds no X3D or MPEG-7 files");
  return CorpusOf(std::move(entries), seed);
}

std::int64_t SizeOf(const Corpus& corpus) { return std::ssize(corpus.entries); }

std::int64_t XmlBytesOf(const Corpus& corpus) {
  std::int64_t bytes = 0;
  for (const Entry& entry : corpus.entries) bytes += std::ssize(entry.xml);
  return bytes;
}

std::unique_ptr<Experiments> Experiments::On(const client::Target& target,
                                             const StorageTerms& terms, std::size_t connections,
                                             std::shared_ptr<const Corpus> corpus) {
  return std::make_unique<StoreExperiments>(target, terms, connections, std::move(corpus));
}

std::unique_ptr<Experiments> Experiments::OnFiles(std::shared_ptr<const Corpus> corpus) {
  return std::make_unique<StoreExperiments>(std::move(corpus));
}

}  // namespace gemel::media
