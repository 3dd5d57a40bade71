#include "app/lessons/engine_venue.h"

#include <list>

#include "base/random.h"
#include "base/text.h"
#include "server/server.h"
#include "shell/interpreter.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::app {
namespace {

using sim::Answer;
using sim::BadCommand;
using sim::Step;
using sim::Words;
using wide_column::Join;

constexpr std::string_view kTopologyVerb = "engines";
/// Puts a line of an answer's detail under the first, in the trace of a scenario.
constexpr std::string_view kNextLine = "\n                   ";

std::string OnOneLine(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(Trimmed(TakeLine(text)));
  return Join(lines, " ");
}

std::string ShowRow(const std::vector<std::string>& row) { return '(' + Join(row, ", ") + ')'; }

Answer AnswerOf(const shell::Outcome& outcome) {
  if (outcome.failure) return Answer::Failure(outcome.failure->name, outcome.failure->message);
  Answer answer;
  if (!outcome.documents.empty()) {
    answer.outcome = Join(outcome.documents, ", ", OnOneLine);
  } else if (outcome.table) {
    const auto& rows = outcome.table->rows;
    answer.outcome = rows.empty() ? "no rows" : Join(rows, ", ", ShowRow);
  } else {
    for (std::string_view rest = outcome.message; !rest.empty();) {
      answer.detail.append(answer.detail.empty() ? "" : kNextLine).append(TakeLine(rest));
    }
  }
  for (const shell::TraceLine& line : outcome.trace) {
    answer.detail.append(kNextLine).append(line.activity);
  }
  return answer;
}

server::ServeOptions OptionsFor(const std::string& engine) {
  return {.temporary = true,
          .documents = {.engine = engine},
          .columns = {.engine = engine},
          .listens = false};
}

class EngineServer {
 public:
  explicit EngineServer(const std::string& engine) : name(engine), server_(OptionsFor(engine)) {}

  Answer Perform(const Step& step) {
    if (step.verb == "measure") return Measure(Words(step.arguments));
    const shell::Outcome outcome = interpreter_.Run(step.command);
    if (outcome.language == shell::Language::kDocuments) last_layer_ = kDocumentLayer.name;
    if (outcome.language == shell::Language::kCql) last_layer_ = kWideColumnLayer.name;
    return AnswerOf(outcome);
  }

  server::NodeInspection Inspect() {
    Words words;
    words.AddOption("layer", std::string(last_layer_));
    return server::Inspect(server_, words).front();
  }

  const std::string name;

 private:
  Answer Measure(Words words) {
    const bool is_documents =
        sim::ParseChoice(words.Take("documents or columns"), "documents", "columns");
    const auto statistics =
        (is_documents ? server_.documents() : server_.columns()).Status().statistics;
    const std::string figure = words.Take("one of " + sim::NamesIn(statistics));
    words.ExpectEnd();
    const storage::Statistic* found = sim::FindNamed(statistics, figure);
    if (found == nullptr) {
      throw BadCommand("{} has no '{}', but {}", name, figure, sim::NamesIn(statistics));
    }
    return {std::to_string(found->value)};
  }

  std::string_view last_layer_ = kDocumentLayer.name;
  server::Server server_;
  shell::Interpreter interpreter_{shell::ServersOf(server_)};
};

class EngineVenue final : public sim::Venue {
 public:
  sim::Kernel& kernel() override { return kernel_; }
  /// The shell is the judge of its statements.
  bool Knows(std::string_view /*verb*/) override { return true; }
  std::string_view language() const override { return "a statement of the shell"; }
  void StartNodesFor(const Step& /*step*/, const std::function<bool()>& /*goes_on*/) override {}

  void Perform(const Step& step, const sim::OnAnswer& on_answer) override {
    step.options.ExpectEnd();
    if (step.level) throw BadCommand("one engine has no consistency level");
    if (step.verb == kTopologyVerb) {
      Open(step);
      return on_answer({});
    }
    if (step.node && sim::FindNamed(servers_, *step.node) == nullptr) {
      throw BadCommand("'{}' is not one of {}", *step.node, sim::NamesIn(servers_));
    }
    Answer answer;
    for (EngineServer& one : servers_) {
      if (!answer.is_failure && step.node.value_or(one.name) == one.name) {
        answer = one.Perform(step);
      }
    }
    on_answer(answer);
  }

  std::vector<server::NodeInspection> Inspect() {
    std::vector<server::NodeInspection> engines;
    for (EngineServer& one : servers_) engines.push_back(one.Inspect());
    return engines;
  }

 private:
  void Open(const Step& step) {
    step.RefusePrefix();
    Words words(step.arguments);
    do {
      const std::string engine = words.Take("lmdb or rocksdb");
      sim::ParseChoice(engine, "lmdb", "rocksdb");
      if (sim::FindNamed(servers_, engine) != nullptr)
        throw BadCommand("{} is given twice", engine);
      servers_.emplace_back(engine);
    } while (!words.empty());
    words.ExpectEnd();
  }

  // It has no machines, and serves only to keep the trace.
  SeededRandom random_{0};
  sim::Kernel kernel_{random_, {}};
  std::list<EngineServer> servers_;
};

}  // namespace

std::unique_ptr<sim::Venue> MakeEngineVenue(const Step& first) {
  return first.verb == kTopologyVerb ? std::make_unique<EngineVenue>() : nullptr;
}

std::vector<server::NodeInspection> InspectEngines(sim::Venue& venue) {
  auto* engines = dynamic_cast<EngineVenue*>(&venue);
  return engines != nullptr ? engines->Inspect() : std::vector<server::NodeInspection>();
}

}  // namespace gemel::app
