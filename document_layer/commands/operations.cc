#include "document_layer/commands/operations.h"

#include <algorithm>

#include "document_layer/commands/cluster_role.h"
#include "document_layer/error.h"
#include "document_layer/query/filter.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Value;

constexpr std::string_view kStage = "$currentOp";
constexpr std::string_view kReads[] = {"find",     "getMore", "aggregate", "count",
                                       "distinct", "explain", "mapReduce", "mapreduce"};

/// What currentOp calls the commands that once were opcodes.
constexpr std::pair<std::string_view, std::string_view> kKinds[] = {{"find", "query"},
                                                                    {"getMore", "getmore"},
                                                                    {"insert", "insert"},
                                                                    {"update", "update"},
                                                                    {"delete", "remove"}};

/// With one login, one router and no idle entries, these choose nothing.
constexpr std::string_view kWithoutEffect[] = {"allUsers", "localOps", "truncateOps"};
constexpr std::string_view kIdleKinds[] = {"idleConnections", "idleCursors", "idleSessions"};

std::string_view NameOfStage(Value stage) {
  return stage.is_document() ? stage.document().First().name : "";
}

std::shared_ptr<Roster> RosterOfThisThread() {
  const Lookout* lookout = Lookout::OfThisThread();
  return lookout != nullptr ? lookout->roster() : nullptr;
}

/// The rest, such as the end of a transaction, are a cluster's own business.
bool IsOfData(const Request& request) {
  return request.role == Role::kWrites || request.role == Role::kReads ||
         OnlyReads(request.message.body);
}

/// The members of a cluster share a thread. A router sees its shards' reads and writes, as mongos
/// does.
std::vector<Listing*> ListingsSeenBy(const Request& request) {
  const ClusterRole* role = request.state.cluster_role;
  const bool is_router = role != nullptr && role->passes_concerns_on();
  std::vector<Listing*> seen;
  const std::shared_ptr<Roster> roster = RosterOfThisThread();
  if (roster == nullptr) return seen;
  for (const auto& [id, entry] : roster->by_id) {
    auto* listing = dynamic_cast<Listing*>(entry);
    if (listing == nullptr || &listing->request() == &request) continue;
    const Request& other = listing->request();
    if (&other.state == &request.state || (is_router && IsOfData(other))) seen.push_back(listing);
  }
  return seen;
}

void RequireRoster(const Request& request) {
  request.RequireAdminDatabase();
  if (RosterOfThisThread() == nullptr) Unsupported("currentOp or killOp on a server with no port");
}

std::string NamespaceOf(const Request& request) {
  const bool is_get_more = request.command.name == "getMore";
  const Value name = is_get_more ? request.message.body.Get("collection") : request.command.value;
  return fmt::format("{}.{}", request.database, name.is_string() ? name.string() : "$cmd");
}

void AddCommand(Document command, bson::Builder out) {
  constexpr std::size_t kLargestShownField = 4096;
  for (const bson::Field& field : command) {
    const bool is_shown = field.bytes.size() <= kLargestShownField;
    out.Add(field.name, is_shown ? field.value : Value("$truncated"));
  }
}

void Describe(const Listing& listing, const Request& asker, bson::Builder out) {
  const Request& request = listing.request();
  const Duration time = request.state.clock.Now() - request.now;
  const auto* kind =
      std::ranges::find(kKinds, request.command.name, [](const auto& row) { return row.first; });
  out.Add("type", "op").Add("desc", &request.state == &asker.state ? "client" : "shard");
  if (!request.client.application.empty()) out.Add("appName", request.client.application);
  out.Add("active", true)
      .Add("opid", listing.id())
      .Add("lsid", request.message.body.Get("lsid"))
      .Add("secs_running", std::int64_t{std::chrono::floor<std::chrono::seconds>(time).count()})
      .Add("microsecs_running", std::int64_t{time.count()})
      .Add("op", kind != std::end(kKinds) ? kind->second : "command")
      .Add("ns", NamespaceOf(request));
  if (listing.is_killed()) out.Add("killPending", true);
  AddCommand(request.message.body, out.OpenDocument("command"));
}

/// An array of the requests under way.
Value DescribeAll(const Request& request, bson::Arena& arena) {
  RequireRoster(request);
  bson::Builder all(arena.NewBuffer());
  for (const Listing* listing : ListingsSeenBy(request)) {
    Describe(*listing, request, all.PushDocument());
  }
  return all.FinishArray();
}

void CheckStageOptions(Value written) {
  if (!written.is_document()) Fail(Code::kFailedToParse, "$currentOp takes a document of options");
  Arguments options(written.document(), kStage);
  for (const std::string_view name : kWithoutEffect) options.TakeBool(name);
  for (const std::string_view name : kIdleKinds) options.Refuse(name);
  options.Finish();
}

}  // namespace

bool WritesItsResult(Document command) {
  if (const Value out = command.Get("out"); !out.missing()) {
    return !out.is_document() || out.document().Get("inline").missing();
  }
  const Value stages = command.Get("pipeline");
  if (!stages.is_array() || command.Get("explain").IsTrue()) return false;
  for (const Value stage : stages.elements()) {
    if (NameOfStage(stage) == "$out" || NameOfStage(stage) == "$merge") return true;
  }
  return false;
}

bool OnlyReads(Document command) {
  return std::ranges::count(kReads, command.First().name) > 0 && !WritesItsResult(command);
}

Listing::Listing(const Request& request) : request_(request), roster_(RosterOfThisThread()) {
  if (roster_ == nullptr) return;
  do {
    id_ = roster_->last_id = roster_->last_id % INT32_MAX + 1;
  } while (!roster_->by_id.emplace(id_, this).second);
}

Listing::~Listing() {
  if (roster_ != nullptr) roster_->by_id.erase(id_);
}

void Listing::Kill() {
  is_killed_ = true;
  request_.client.channel->Wake();
}

void KillOperationsIf(const Request& request,
                      const std::function<bool(std::string_view)>& is_doomed) {
  for (Listing* listing : ListingsSeenBy(request)) {
    const Request& other = listing->request();
    if (other.command.name == "getMore") continue;  // It ends with its cursor.
    if (&other.state == &request.state && IsOfData(other) && is_doomed(other.options.session_id)) {
      listing->Kill();
    }
  }
}

void WakeOperations(const Request& request) {
  for (const Listing* listing : ListingsSeenBy(request)) listing->request().client.channel->Wake();
}

bool ListsOperations(const Request& request) {
  if (request.command.name != "aggregate" || request.command.value.is_string()) return false;
  const Value stages = request.message.body.Get("pipeline");
  return stages.is_array() && NameOfStage(stages.document().First().value) == kStage;
}

Value WithOperationsListed(const Request& request, Value stages, bson::Arena& arena) {
  CheckStageOptions(stages.document().First().value.document().First().value);
  const Value operations = DescribeAll(request, arena);
  bson::Builder changed(arena.NewBuffer());
  changed.PushDocument().OpenDocument("$documents").Add("$literal", operations);
  bool is_first = true;
  for (const Value stage : stages.elements()) {
    if (!std::exchange(is_first, false)) changed.Push(stage);
  }
  return changed.FinishArray();
}

// Each field that is not the command's own is a condition.
void CurrentOp(Request& request) {
  constexpr std::string_view kNotConditions[] = {
      "currentOp", "$db",       "$ownOps",    "$truncateOps", "$clusterTime", "$readPreference",
      "lsid",      "maxTimeMS", "apiVersion", "comment",      "$all"};
  request.arguments.Refuse("$all");
  Context context = request.NewContext(nullptr);
  bson::Builder conditions(context.constants.NewBuffer());
  for (const bson::Field& field : request.message.body) {
    if (std::ranges::count(kNotConditions, field.name) == 0)
      conditions.Add(field.name, field.value);
  }
  const Condition filter = ParseFilter(conditions.Finish(), context);
  const Value operations = DescribeAll(request, context.constants);
  bson::Builder matches = request.reply.OpenArray("inprog");
  for (const Value operation : operations.elements()) {
    if (filter.Matches(operation.document())) matches.Push(operation);
  }
}

void KillOp(Request& request) {
  RequireRoster(request);
  const Value id = request.arguments.Take("op");
  if (id.missing()) Fail(Code::kNoSuchKey, "killOp needs the field 'op'");
  if (!id.is_number()) Fail(Code::kTypeMismatch, "an operation's id is a number");
  if (!id.ExactInteger()) Fail(Code::kBadValue, "an operation's id is a whole number");
  for (Listing* listing : ListingsSeenBy(request)) {
    if (listing->id() == id.ExactInteger()) listing->Kill();
  }
  request.reply.Add("info", "attempting to kill op");
}

}  // namespace gemel::document
