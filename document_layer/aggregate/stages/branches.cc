// Where a pipeline joins another ($unionWith) or splits into several ($facet).
#include <deque>

#include "document_layer/aggregate/expression.h"
#include "document_layer/aggregate/limits.h"
#include "document_layer/aggregate/stages/stages.h"
#include "document_layer/arguments.h"
#include "document_layer/store/catalog.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Value;

class Union final : public Stage {
 public:
  Union(StagePtr input, const Pipeline& other, Context& /*context*/)
      : Stage("$unionWith", std::move(input)), other_(other) {}

 private:
  Pull Produce(Row& row) override {
    if (other_rows_ == nullptr) {
      if (const Pull pull = input().Next(row); pull != Pull::kEnd) return pull;
      other_rows_ = other_.Open();
    }
    return other_rows_->Next(row);
  }

  const Pipeline& other_;
  StagePtr other_rows_;
};

struct Facet {
  std::string_view name;
  Pipeline pipeline;
};

/// The one document that is on offer to every facet.
struct Offer {
  std::string document;  // Packed with its metadata.
  Metadata* metadata = nullptr;
  std::int64_t number = 0;
  bool is_end = false;
};

/// The source of one facet. When it has had the document on offer it yields, as if its budget were
/// spent. Every stage knows how to wait, so the facets advance together and nothing is buffered.
class Feed final : public Stage {
 public:
  explicit Feed(const Offer& offer) : Stage("$facet"), offer_(offer) {}

  bool is_hungry() const { return asked_for_ > offer_.number && !offer_.is_end; }

 private:
  Pull Produce(Row& row) override {
    asked_for_ = returned() + 1;
    if (asked_for_ > offer_.number) return offer_.is_end ? Pull::kEnd : Pull::kYield;
    row = {Unpack(offer_.document, offer_.metadata)};
    return Pull::kRow;
  }

  const Offer& offer_;
  std::int64_t asked_for_ = 0;
};

class Facets final : public Stage {
 public:
  struct Plan {
    std::vector<Facet> facets;
    std::shared_ptr<Metadata> metadata;
  };

  Facets(StagePtr input, const Plan& plan, Context& context)
      : Stage("$facet", std::move(input)),
        context_(context),
        offer_{.metadata = plan.metadata.get()} {
    for (const Facet& facet : plan.facets) branches_.emplace_back(facet, offer_);
  }

 private:
  struct Branch {
    Branch(const Facet& facet, const Offer& offer) : name(facet.name) {
      auto source = std::make_unique<Feed>(offer);
      feed = source.get();
      rows = facet.pipeline.OpenOn(std::move(source));
    }

    std::string_view name;
    const Feed* feed;
    StagePtr rows;
    bool has_ended = false;
    std::string bytes;
    bson::Builder results{bytes};
  };

  Pull Produce(Row& row) override {
    if (returned() > 0) return Pull::kEnd;
    for (;;) {
      bool all_ended = true;
      for (Branch& branch : branches_) {
        if (!Drain(branch)) return Pull::kYield;
        all_ended &= branch.has_ended;
      }
      if (all_ended) break;
      const Pull pull = input().Next(row);
      if (pull == Pull::kYield) return pull;
      offer_.is_end = pull == Pull::kEnd;
      if (offer_.is_end) continue;
      offer_.document = Pack(row.document, offer_.metadata);
      ++offer_.number;
    }
    bson::Builder result(result_);
    for (Branch& branch : branches_) result.Add(branch.name, branch.results.FinishArray());
    row = {CheckIntermediate(result.Finish(), context_)};
    return Pull::kRow;
  }

  /// Runs a facet until it needs the next document. Returns false if the budget is spent first.
  bool Drain(Branch& branch) {
    for (Row row; !branch.has_ended && !branch.feed->is_hungry();) {
      const Pull pull = branch.rows->Next(row);
      if (pull == Pull::kYield) return branch.feed->is_hungry();
      branch.has_ended = pull == Pull::kEnd;
      if (branch.has_ended) break;
      branch.results.Push(row.document);
      result_bytes_ += row.document.bytes().size();
      if (result_bytes_ > kMemoryBudget) {
        Fail(Location(4031700), "the result of $facet passes {} bytes", kMemoryBudget);
      }
    }
    return true;
  }

  Context& context_;
  Offer offer_;
  std::deque<Branch> branches_;
  std::size_t result_bytes_ = 0;
  std::string result_;
};

}  // namespace

void CompileUnionWith(Value operand, Pipeline& pipeline) {
  Value collection = operand;
  Value stages;
  if (!operand.is_string()) {
    Arguments arguments(RequireDocument(operand, Code::kFailedToParse, "$unionWith"), "$unionWith");
    collection = arguments.Take("coll", bson::Type::kString);
    stages = arguments.Take("pipeline", bson::Type::kArray);
    arguments.Finish();
  }
  const Document list = stages.missing() ? Document() : stages.document();
  if (collection.missing()) RequireDocumentsFirst(stages, "$unionWith");
  if (!collection.missing()) CheckCollectionName(collection.string());
  Context& context = pipeline.context();
  Pipeline other(list, Pipeline::Place::kUnion, collection.content(), context);
  pipeline.Add({.open = Opener<Union>(std::move(other), context)});
}

void CompileFacet(Value operand, Pipeline& pipeline) {
  Context& context = pipeline.context();
  const Document written = RequireDocument(operand, Location(40169), "$facet");
  if (written.empty()) Fail(Location(40169), "$facet needs a pipeline");
  std::vector<Facet> facets;
  Reads reads;
  for (const auto& [name, stages, bytes] : written) {
    CheckFieldName(name);
    if (!stages.is_array()) Fail(Location(40170), "the facet '{}' must be an array", name);
    for (const Value stage : stages.elements()) RequireDocument(stage, Location(40171), "a stage");
    facets.push_back({name, Pipeline(stages.document(), Pipeline::Place::kFacet, "", context)});
    reads.Add(facets.back().pipeline.reads());
  }
  pipeline.Add({.open = Opener<Facets>(Facets::Plan{std::move(facets), context.metadata}, context),
                .reads = reads,
                .replaces_document = true});
}

}  // namespace gemel::document
