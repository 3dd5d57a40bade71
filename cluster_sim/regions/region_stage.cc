// The commands of a scenario about regions. docs/hbase.md lists them.
#include <algorithm>
#include <array>
#include <map>

#include "cluster_sim/checkers/linearizability.h"
#include "cluster_sim/controls/controls.h"
#include "cluster_sim/regions/region_client.h"
#include "cluster_sim/regions/region_kind.h"
#include "wide_column_layer/hbase/catalog.h"
#include "wide_column_layer/hbase/error.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::sim::regions {
namespace {

using Outcome = RowRequest::Outcome;
using Kind = Operation::Kind;
using wide_column::Join;

constexpr std::uint64_t kMostServers = 50;

// The workload writes each version to two families, so a row that is torn shows.
constexpr const char* kWorkloadTable = "workload";
constexpr std::array kWorkloadColumns{"a:version", "b:version"};
constexpr Version kTorn = -1;

Version VersionOf(const std::vector<hbase::Cell>& row) {
  if (row.empty()) return 0;
  if (row.size() != kWorkloadColumns.size() || row[0].value != row[1].value) return kTorn;
  return wide_column::ParseNumber<Version>(row[0].value).value_or(kTorn);
}

Answer AnswerOf(const RowRequest::Reply& reply) {
  switch (reply.outcome) {
    case Outcome::kNotServing:
      return Answer::Failure("unavailable", reply.cause);
    case Outcome::kUnknown:
      return Answer::Failure("timeout", reply.cause);
    case Outcome::kInvalid:
      return Answer::Failure("refused", reply.cause);
    default:
      return {};
  }
}

Breach CheckOneOwner(const History&, Cluster& cluster) {
  return static_cast<RegionCluster&>(cluster).FindBreachOfOwnership();
}

Breach CheckRows(const History& history, Cluster&) {
  for (const auto& [row, all] : ByKey(history, {Kind::kWrite, Kind::kSwap, Kind::kPeek})) {
    if (IsLinearizable(all)) continue;
    return fmt::format("no order of the operations on the row {} explains their answers", row);
  }
  return std::nullopt;
}

class RegionStage final : public Stage {
 public:
  explicit RegionStage(std::uint64_t seed) : Stage(seed) {
    cluster_.kernel().network().weather() = kFairWeather;
  }

  Cluster& cluster() override { return cluster_; }
  std::string_view language() const override { return "an operation on regions"; }

 private:
  /// One step, taken apart.
  struct Order {
    Words words;
    Route route;
    int line;
    OnAnswer on_answer;
  };
  struct Command {
    std::string_view name;
    void (RegionStage::*run)(Order& order);
    bool goes_to_server = false;
  };

  static std::span<const Command> Commands() {
    static constexpr std::array kCommands{
        Command{"create", &RegionStage::Create},
        Command{"put", &RegionStage::Put, true},
        Command{"get", &RegionStage::Get, true},
        Command{"delete", &RegionStage::Delete, true},
        Command{"patience", &RegionStage::SetPatience},
        Command{"move", &RegionStage::Move},
        Command{"regions", &RegionStage::ShowRegions},
        Command{"owner", &RegionStage::ShowOwner},
        Command{"load", &RegionStage::ShowLoad},
        Command{"workload", &RegionStage::CreateWorkload},
        Command{"write", &RegionStage::Record<Kind::kWrite>, true},
        Command{"swap", &RegionStage::Record<Kind::kSwap>, true},
        Command{"peek", &RegionStage::Record<Kind::kPeek>, true},
    };
    return kCommands;
  }

  bool IsTopology(std::string_view verb) const override { return verb == kTopologyVerbs[0]; }
  void ReadTopology(std::string_view, Words& words) override {
    cluster_.settings().servers = ParseNumber(words.Take("how many"), 1, kMostServers);
    words.ExpectEnd();
    has_nodes_ = true;
  }
  bool has_nodes() const override { return has_nodes_; }
  void Found() override { cluster_.Found(); }
  const History& history() const override { return history_; }
  std::vector<Checker> checkers() const override {
    return {{"one-owner", CheckOneOwner}, {"linearizable", CheckRows}};
  }
  bool IsOwn(std::string_view verb) const override {
    return FindNamed(Commands(), verb) != nullptr;
  }

  void PerformOwn(const Step& step, const OnAnswer& on_answer) override {
    const Command& command = *FindNamed(Commands(), step.verb);
    if (!command.goes_to_server) step.RefusePrefix();
    if (step.level) throw BadCommand("a row has one server, so there are no levels");
    Order order{Words(step.arguments), {.patience = patience_}, step.line.number, on_answer};
    if (step.node) order.route.server = ServerNamed(*step.node);
    step.options.ExpectEnd();
    (this->*command.run)(order);
  }

  NodeId ServerNamed(std::string_view name) {
    const NodeId node = cluster_.NodeNamed(name);
    if (node == cluster_.settings().master()) throw BadCommand("the master serves no region");
    return node;
  }

  // Tables, and where their regions are.

  void Create(Order& order) {
    const std::string table = order.words.Take("a table");
    std::vector<std::string> families{order.words.Take("a family")};
    while (!order.words.empty()) families.push_back(order.words.Take("a family"));
    CreateTable(table, families, order);
  }

  void CreateWorkload(Order& order) { CreateTable(kWorkloadTable, {"a", "b"}, order); }

  void CreateTable(const std::string& table, const std::vector<std::string>& names,
                   const Order& order) try {
    order.words.ExpectEnd();
    if (table.find(':') != std::string::npos) throw BadCommand("there are no namespaces here");
    hbase::CheckTableName(table);
    std::vector<hbase::Family> families;
    families.reserve(names.size());
    for (const std::string& name : names) families.push_back({name});
    hbase::CheckFamilies(families);
    Master& master = cluster_.master();
    if (master.Find(table, "") != nullptr) throw BadCommand("the table {} exists already", table);
    AskOfMaster([&] { master.CreateTable(table, names); }, order);
  } catch (const hbase::Error& error) {
    throw BadCommand("{}", error.what());
  }

  void AskOfMaster(const Action& request, const Order& order) {
    kernel().process(cluster_.settings().master()).Run(request);
    AnswerWhenSettled(cluster_, order.on_answer);
  }

  const Assignment& AssignmentOf(const std::string& table, std::string_view row) {
    if (const Assignment* found = cluster_.master().Find(table, row)) return *found;
    throw BadCommand("there is no table '{}'", table);
  }

  const Assignment& TakeAssignment(Words& words) {
    const std::string table = words.Take("a table");
    return AssignmentOf(table, words.Take("a row"));
  }

  std::string OwnerOf(const Assignment& assignment) {
    return assignment.server ? cluster_.NameOf(*assignment.server) : "nobody";
  }

  void Move(Order& order) {
    const Assignment& assignment = TakeAssignment(order.words);
    const NodeId destination = ServerNamed(order.words.Take("a server"));
    order.words.ExpectEnd();
    if (!assignment.is_steady()) throw BadCommand("the region is on the move already");
    if (!cluster_.master().IsAlive(destination)) throw BadCommand("that server is dead");
    AskOfMaster([&] { cluster_.master().Move(assignment.region.id, destination); }, order);
  }

  void ShowOwner(Order& order) {
    const Assignment& assignment = TakeAssignment(order.words);
    order.words.ExpectEnd();
    order.on_answer({OwnerOf(assignment), assignment.region.Name()});
  }

  void ShowRegions(Order& order) {
    const std::string table = order.words.Take("a table");
    order.words.ExpectEnd();
    AssignmentOf(table, "");
    std::vector<std::string> regions;
    for (const Assignment& one : cluster_.master().assignments()) {
      if (one.region.table == table) regions.push_back(one.region.Name() + " on " + OwnerOf(one));
    }
    order.on_answer({std::to_string(regions.size()), Join(regions, ", ")});
  }

  void ShowLoad(Order& order) {
    order.words.ExpectEnd();
    std::vector<std::string> shares;
    for (const std::uint64_t requests : client_.TakeLoad()) {
      shares.push_back(fmt::format("{} {}", cluster_.NameOf(shares.size()), requests));
    }
    order.on_answer({Join(shares, ", ")});
  }

  // Rows.

  static RowRequest TakeRow(Words& words) {
    return {.table = words.Take("a table"), .change = {words.Take("a row")}};
  }

  void Send(const RowRequest& request, const Order& order) {
    order.words.ExpectEnd();
    client_.Send(request, order.route, [=, on_answer = order.on_answer](const auto& reply) {
      if (request.is_write() || reply.outcome != Outcome::kDone) return on_answer(AnswerOf(reply));
      const auto show = [](const hbase::Cell& cell) { return cell.column + " " + cell.value; };
      on_answer({reply.cells.empty() ? "nothing" : Join(reply.cells, ", ", show)});
    });
  }

  void Get(Order& order) { Send(TakeRow(order.words), order); }

  void Put(Order& order) {
    RowRequest request = TakeRow(order.words);
    do {
      request.change.mutations.push_back(
          {order.words.Take("a column"), order.words.Take("a value")});
    } while (!order.words.empty());
    Send(request, order);
  }

  void Delete(Order& order) {
    RowRequest request = TakeRow(order.words);
    do {
      request.change.mutations.push_back({order.words.Take("a column or a family")});
    } while (!order.words.empty());
    Send(request, order);
  }

  void SetPatience(Order& order) {
    const Duration time = ParseDuration(order.words.Take("how long the client keeps trying"));
    order.words.ExpectEnd();
    if (time > kOperatorPatience) throw BadCommand("a client keeps trying for at most 10m");
    patience_ = time;
    order.on_answer({});
  }

  // Operations that go into the history.

  template <Kind What>
  void Record(Order& order) {
    RowRequest request{.table = kWorkloadTable, .change = {order.words.Take("a row")}};
    order.words.ExpectEnd();
    const Operation operation{.kind = What,
                              .key = request.change.row,
                              .line = order.line,
                              .version = What == Kind::kPeek ? 0 : ++last_version_,
                              .expected = What == Kind::kSwap ? believed_[request.change.row] : 0,
                              .began = ++moments_};
    for (const char* column : kWorkloadColumns) {
      if (What == Kind::kPeek) break;
      request.change.mutations.push_back({column, std::to_string(operation.version)});
    }
    if (What == Kind::kSwap) request.condition = {kWorkloadColumns[0]};
    if (operation.expected != 0) request.condition->value = std::to_string(operation.expected);

    const std::size_t entry = history_.operations.size();
    history_.operations.push_back(operation);
    client_.Send(request, order.route,
                 [this, entry, on_answer = order.on_answer](const auto& reply) {
                   on_answer(Conclude(history_.operations[entry], reply));
                 });
  }

  Answer Conclude(Operation& operation, const RowRequest::Reply& reply) {
    // A write that was refused must never be seen. One that got no answer may be.
    if (reply.outcome == Outcome::kNotServing) operation.kind = Kind::kPeek;
    if (const Answer answer = AnswerOf(reply); answer.is_failure) return answer;

    operation.ended = ++moments_;
    const bool has_written = operation.kind != Kind::kPeek && reply.outcome == Outcome::kDone;
    operation.found = has_written ? operation.expected : VersionOf(reply.cells);
    const Version held = believed_[operation.key] =
        has_written ? operation.version : operation.found;
    if (operation.kind == Kind::kSwap) {
      kernel().trace().Count("swap succeeded");
      return {has_written ? "applied" : "not applied", ShowVersion(held)};
    }
    kernel().trace().Count(has_written ? "write succeeded" : "peek succeeded");
    return has_written ? Answer{.detail = ShowVersion(held)} : Answer{ShowVersion(held)};
  }

  RegionCluster cluster_{random(), {.sync_time = kSyncTime, .reports_connections = false}};
  RegionClient client_{cluster_};
  bool has_nodes_ = false;
  Duration patience_ = Route().patience;

  History history_;
  std::uint64_t moments_ = 0;
  Version last_version_ = 0;
  /// What each row is believed to hold, from the latest answer about it.
  std::map<std::string, Version> believed_;
};

}  // namespace

std::unique_ptr<Stage> MakeStage(std::uint64_t seed) { return std::make_unique<RegionStage>(seed); }

}  // namespace gemel::sim::regions
