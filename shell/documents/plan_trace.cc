#include "shell/documents/plan_trace.h"

#include "shell/documents/owned_bson.h"
#include "shell/script/vocabulary.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

using bson::Document;
using bson::Value;
using wide_column::Join;

struct Figure {
  std::string_view field;
  std::string_view label;
};

constexpr Figure kFigures[] = {{"totalKeysExamined", "Index keys examined"},
                               {"totalDocsExamined", "Documents examined"},
                               {"nReturned", "Returned"},
                               {"treeDepth", "B-tree depth"},
                               {"tableFiles", "SSTables in the LSM tree"}};

// Where plans and figures can be. The rest repeats the user's own text, or tells of plans that
// lost.
constexpr std::string_view kSections[] = {"queryPlanner", "executionStats", "executionStages",
                                          "$cursor"};

std::vector<Document> InputsOf(Document stage) {
  std::vector<Document> inputs;
  if (stage.Get("inputStage").is_document()) inputs.push_back(stage.Get("inputStage").document());
  for (const Value input : ElementsIn(stage.Get("inputStages"))) {
    inputs.push_back(DocumentIn(input));
  }
  return inputs;
}

/// In the order in which documents flow: "IXSCAN age_1 -> FETCH -> LIMIT".
std::string Flow(Document stage) {
  std::string name = StringIn(stage.Get("stage"));
  if (stage.Get("indexName").is_string()) name += ' ' + StringIn(stage.Get("indexName"));
  const std::vector<Document> inputs = InputsOf(stage);
  if (inputs.empty()) return name;
  const std::string before = Join(inputs, ", ", Flow);
  return inputs.size() == 1 ? before + " -> " + name : fmt::format("({}) -> {}", before, name);
}

class Summary {
 public:
  explicit Summary(std::vector<TraceLine>& trace) : trace_(trace) {}

  void Visit(Document section, std::string node) {
    if (section.Get("shardName").is_string()) node = section.Get("shardName").string();
    if (section.Get("totalKeysExamined").is_number()) AddFigures(section, node);
    for (const auto& [name, value, bytes] : section) {
      if (name == "winningPlan") {
        AddPlan(DocumentIn(value), node);
      } else if (name == "rejectedPlans" && !DocumentIn(value).empty()) {
        Add(node, fmt::format("Plans that lost the race: {}", value.document().CountFields()));
      } else if (name == "shards" || name == "stages") {
        // A pipeline's shards are by name, and those of a query in an array.
        for (const bson::Field& part : DocumentIn(value)) {
          Visit(DocumentIn(part.value), value.is_array() ? node : std::string(part.name));
        }
        if (name == "stages") AddStages(value, node);
      } else if (IsOneOf(name, kSections)) {
        Visit(DocumentIn(value), node);
      }
    }
  }

 private:
  void Add(const std::string& node, std::string activity) {
    trace_.push_back({.node = node, .activity = std::move(activity)});
  }

  void AddPlan(Document plan, const std::string& node) {
    if (plan.Get("queryPlan").is_document()) plan = plan.Get("queryPlan").document();
    Add(node, "Plan: " + Flow(plan));
    AddBounds(plan, node);
    Visit(plan, node);
  }

  void AddBounds(Document stage, const std::string& node) {
    for (const bson::Field& field : DocumentIn(stage.Get("indexBounds"))) {
      Add(node, fmt::format("Index bounds of {}: {}", field.name,
                            Join(ElementsIn(field.value), ", ", StringIn)));
    }
    for (const Document input : InputsOf(stage)) AddBounds(input, node);
  }

  void AddFigures(Document statistics, const std::string& node) {
    for (const auto& [field, label] : kFigures) {
      const Value figure = statistics.Get(field);
      if (figure.is_number()) Add(node, fmt::format("{}: {}", label, figure.ToInt64()));
    }
  }

  void AddStages(Value stages, const std::string& node) {
    Add(node, "Pipeline: " + Join(ElementsIn(stages), " -> ",
                                  [](Value stage) { return DocumentIn(stage).First().name; }));
  }

  std::vector<TraceLine>& trace_;
};

}  // namespace

void TracePlan(Document explanation, std::vector<TraceLine>& trace) {
  Summary(trace).Visit(explanation, "");
}

}  // namespace gemel::shell
