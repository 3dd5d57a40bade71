#include "validate/document_generator.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <initializer_list>

#include "document_layer/aggregate/accumulators/accumulator.h"
#include "document_layer/aggregate/pipeline.h"
#include "document_layer/aggregate/windows/functions.h"
#include "document_layer/query/filter.h"
#include "document_layer/update/modifiers.h"
#include "validate/document_grammar.h"
#include "validate/document_simplifier.h"
#include "validate/pipeline_grammar.h"
#include "validate/search_cases.h"

namespace gemel::validate {
namespace {

bool HasAny(std::string_view request, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return request.find(part) != request.npos; });
}

/// Once a case has made some indexes, MongoDB no longer gives the answers that it gave without
/// them. Gemel keeps to those, so such requests are drawn again. docs/mongodb-compatibility.md has
/// both.
class IndexPitfalls {
 public:
  void Note(std::string_view request) {
    if (!HasAny(request, {"createIndexes"})) return;
    has_position_ |= HasPosition(request);
    has_wildcard_ |= HasAny(request, {"$**"});
  }

  bool Spoil(std::string_view request) const {
    const bool meets_extremes =
        HasAny(request, {": MinKey", ": MaxKey"}) && HasAny(request, {"$gt", "$lt"});
    const bool meets_missing =
        meets_extremes || HasAny(request, {"null", "$exists", "$ne", "$nin", "$no"});
    return (has_wildcard_ && meets_extremes) ||
           (has_position_ && HasPosition(request) && meets_missing);
  }

 private:
  static bool HasPosition(std::string_view request) {
    return HasAny(request, {".0\"", ".1\"", ".0.x\""});
  }

  bool has_position_ = false;
  bool has_wildcard_ = false;
};

class DocumentGenerator final : public Generator {
 public:
  DocumentGenerator() {
    for (const std::string_view name : document::QueryOperatorNames()) counts_.emplace(name, 0);
    for (const document::Modifier& modifier : document::Modifiers())
      counts_.emplace(modifier.name, 0);
    for (const auto& names : {document::StageNames(), document::ExpressionOperatorNames(),
                              document::AccumulatorNames(), document::WindowFunctionNames()}) {
      for (const std::string_view name : names) counts_.emplace(name, 0);
    }
    grammar_.merge(PipelineGrammar());
  }

  std::vector<std::string> NextCase(Random& random) override {
    std::vector<std::string> requests = AnyCase(random);
    for (const std::string& request : requests) Count(request);
    return requests;
  }

  FeatureCounts Counts() const override { return counts_; }

  std::vector<std::string> Simplify(std::string_view request) const override {
    return SimplifyDocumentRequest(request);
  }

  Outcome Classify(std::string_view answer) const override {
    if (answer.starts_with("error") || answer.find("writeErrors") != std::string_view::npos) {
      return Outcome::kError;
    }
    for (const std::string_view nothing :
         {"(no documents)", "n: 0", "values: []", "lastErrorObject: {n: 0"}) {
      if (answer.starts_with(nothing)) return Outcome::kEmpty;
    }
    return Outcome::kResult;
  }

 private:
  std::vector<std::string> AnyCase(Random& random) const {
    if (random.OneIn(5)) return random.OneIn(2) ? MakeTextCase(random) : MakeGeoCase(random);
    return random.OneIn(2) ? Pipelines(random) : QueriesAndUpdates(random);
  }

  std::vector<std::string> QueriesAndUpdates(Random& random) const {
    constexpr int kDocuments = 24;
    constexpr int kRequests = 250;
    constexpr int kRequestsPerIndex = 40;
    std::vector<std::string> requests;
    IndexPitfalls pitfalls;
    const auto add = [&](std::string_view text) {
      requests.push_back(Draw(text, random, std::bind_front(&IndexPitfalls::Spoil, &pitfalls)));
      pitfalls.Note(requests.back());
    };
    // One at a time, so that shrinking can leave out each.
    for (int id = 0; id < kDocuments; ++id) {
      add(fmt::format(R"(insert: "c", documents: [{{_id: {}, <fields>}}])", id));
    }
    for (int i = 0; i < kRequests; ++i) {
      if (random.OneIn(kRequestsPerIndex)) add(random.OneIn(4) ? "<restricting>" : "<indexing>");
      add("<request>");
    }
    add(R"(find: "c", sort: {_id: 1})");
    return requests;
  }

  std::vector<std::string> Pipelines(Random& random) const {
    constexpr int kDocuments = 24;
    constexpr int kRequests = 250;
    std::vector<std::string> requests;
    // MongoDB's groups may garble MinKey, MaxKey and code, so a case has the one or the other.
    const bool has_groups = !random.OneIn(4);
    const auto is_unfit = [&](std::string_view request) {
      // MongoDB remembers the place of the empty array that $unwind has removed.
      if (HasAny(request, {"EmptyArrays: true}}, {$addFields"})) return true;
      // Before a group, it takes a missing field as less than MinKey, and elsewhere as greater.
      if (has_groups && HasAny(request, {"$expr"}) && HasAny(request, {"MinKey"})) return true;
      return has_groups
                 ? HasAny(request, {"insert:"}) && HasAny(request, {"MinKey", "MaxKey", "Code("})
                 : HasAny(request, {"$group", "$bucket"});
    };
    for (const std::string_view collection : {"c", "other"}) {
      for (int id = 0; id < kDocuments; ++id) {
        const std::string insert =
            fmt::format(R"(insert: "{}", documents: [{{_id: {}, <row>}}])", collection, id);
        requests.push_back(Draw(insert, random, is_unfit));
      }
    }
    for (int i = 0; i < kRequests; ++i) requests.push_back(Draw("<aggregation>", random, is_unfit));
    return requests;
  }

  std::string Draw(std::string_view text, Random& random,
                   const std::function<bool(std::string_view)>& is_unfit) const {
    for (;;) {
      std::string request = Expand(grammar_, text, random);
      if (!is_unfit(request)) return request;
    }
  }

  /// An operator is a name that starts with a dollar and is followed by a colon.
  void Count(std::string_view request) {
    for (auto at = request.find('$'); at != std::string_view::npos;
         at = request.find('$', at + 1)) {
      const auto known = counts_.find(std::string(request.substr(at, request.find(':', at) - at)));
      if (known != counts_.end()) ++known->second;
    }
  }

  Grammar grammar_ = DocumentGrammar();
  FeatureCounts counts_;
};

}  // namespace

std::unique_ptr<Generator> MakeDocumentGenerator() { return std::make_unique<DocumentGenerator>(); }

}  // namespace gemel::validate
