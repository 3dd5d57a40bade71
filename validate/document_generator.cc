#include "validate/document_generator.h"

#include <fmt/core.h>

#include "document_layer/aggregate/accumulators/accumulator.h"
#include "document_layer/aggregate/pipeline.h"
#include "document_layer/aggregate/windows/functions.h"
#include "document_layer/query/filter.h"
#include "document_layer/update/modifiers.h"
#include "validate/document_grammar.h"
#include "validate/pipeline_grammar.h"
#include "validate/search_cases.h"

namespace gemel::validate {
namespace {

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
    const auto add = [&](std::string_view text) {
      requests.push_back(Expand(grammar_, text, random));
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
    for (const std::string_view collection : {"c", "other"}) {
      for (int id = 0; id < kDocuments; ++id) {
        const std::string insert =
            fmt::format(R"(insert: "{}", documents: [{{_id: {}, <row>}}])", collection, id);
        requests.push_back(Expand(grammar_, insert, random));
      }
    }
    for (int i = 0; i < kRequests; ++i)
      requests.push_back(Expand(grammar_, "<aggregation>", random));
    return requests;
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
