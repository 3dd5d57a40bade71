#include "cluster_sim/sharding/router/change_stream.h"

#include <algorithm>

#include "base/random.h"
#include "document_layer/aggregate/expression.h"
#include "document_layer/oplog/change_stream.h"
#include "document_layer/session/error_labels.h"

namespace gemel::sim::sharding {
namespace {

using document::StreamPosition;
using document::TimestampValue;

constexpr std::chrono::milliseconds kPause{20};

std::string DataOf(Value token) { return StringIn(DocumentIn(token).Get("_data")); }

/// The token of a shard is always this long.
std::size_t OwnTokenSize() {
  std::string bytes;
  Builder fields(bytes);
  StreamPosition::After(0).AddToken("token", fields);
  return DataOf(fields.Finish().First().value).size();
}

StreamPosition PositionOf(const std::string& token) {
  return StreamPosition::Parse(Doc("_data", token.substr(0, OwnTokenSize())).view());
}

std::string TokenOf(const Bson& event) { return DataOf(event.Get("_id")); }

/// If a shard has lost its primary, fails such that a driver resumes, and so finds the new one.
const Bson& ExpectResumable(const Bson& reply) {
  if (!IsOk(reply) &&
      LabelOf(CodeOf(reply), document::Attempt::kRetryableWrite) == "RetryableWriteError") {
    Fail(Code::kCursorNotFound, "the stream has lost a shard");
  }
  return ExpectOk(reply);
}

}  // namespace

MergedStream::MergedStream(const Errand& errand)
    : courier_(errand),
      command_(errand.body().With({{"cursor", Doc("batchSize", 0)}, {"maxTimeMS", {}}})),
      options_(DocumentIn(ValueAt(command_.view(), document::Path("pipeline.0.$changeStream")))),
      context_(errand.request().NewContext(nullptr, DocumentIn(errand.body().Get("collation")))),
      id_(static_cast<std::int64_t>(errand.router().state().random.Next() >> 1 | 1)),
      abandoned_(errand.router().abandoned_cursors()) {
  if (looks_up()) KeepLaterStages();
}

MergedStream::~MergedStream() {
  for (const auto& [shard, source] : sources_) {
    if (source.cursor.id != 0) abandoned_->push_back(source.cursor);
  }
}

Task MergedStream::Open() {
  Router& router = courier_.router();
  co_await router.FetchMap();
  const Value token =
      options_.Get(options_.Get("startAfter").missing() ? "resumeAfter" : "startAfter");
  if (!options_.Get("startAfter").missing() && !options_.Get("resumeAfter").missing()) {
    Fail(document::Location(50865), "resumeAfter cannot go with startAfter");
  }
  if (!token.missing() && !options_.Get("startAtOperationTime").missing()) {
    Fail(document::Location(40674), "a token cannot go with startAtOperationTime");
  }
  position_ = DataOf(token);
  if (token.missing() && options_.Get("startAtOperationTime").missing()) {
    // "Now" is the latest time of any shard, which their replies will have brought.
    std::vector<Call> calls;
    for (const std::string& shard : router.map()->ShardNames()) {
      calls.push_back(router.caller().Ask(shard, "admin", Doc("ping", 1)));
    }
    co_await AwaitAll(calls);
    options_ = options_.With(
        {{"startAtOperationTime", TimestampValue(router.state().oplog.last_given() + 1)}});
  }
  co_await OpenOnNewShards();
}

/// Only the shard that made a token can find it. The others start at its time.
Bson MergedStream::OptionsFor(const std::string& shard) const {
  const std::string_view option =
      options_.Get("startAfter").missing() ? "resumeAfter" : "startAfter";
  if (position_.size() <= OwnTokenSize()) return options_;
  if (position_ == position_.substr(0, OwnTokenSize()) + ToHex(shard)) {
    return options_.With({{option, Doc("_data", position_.substr(0, OwnTokenSize()))}});
  }
  return options_.With({{"startAfter", {}},
                        {"resumeAfter", {}},
                        {"startAtOperationTime", TimestampValue(PositionOf(position_).time)}});
}

Task MergedStream::OpenOnNewShards() {
  const std::vector<std::string> shards = courier_.router().map()->ShardNames();
  for (const std::string& shard : shards) {
    if (sources_.contains(shard)) continue;
    const Document written = command_.Get("pipeline").document();
    Bson stages(written);
    if (written.First().value.document().First().value.is_document()) {
      stages = stages.With(
          {{"0",
            Bson(written.First().value.document()).With({{"$changeStream", OptionsFor(shard)}})}});
    }
    const Bson open = command_.With({{"pipeline", Value::Array(stages.view())}});
    const Target target{shard};
    const Bson reply = co_await courier_.Send(target, open, Purpose::kRead);
    full_name_ = StringIn(DocumentIn(ExpectOk(reply).Get("cursor")).Get("ns"));
    Source& source = sources_[shard];
    source.cursor = {target, courier_.database(), CollectionOf(full_name_)};
    Take(source, reply);
  }
}

void MergedStream::Take(Source& source, const Bson& reply) {
  const Document cursor = DocumentIn(ExpectResumable(reply).Get("cursor"));
  const std::string name = ToHex(source.cursor.place.shard);
  source.cursor.id = NumberIn(cursor.Get("id"));
  source.reported = DataOf(cursor.Get("postBatchResumeToken")) + name;
  for (const Value event : ElementsIn(cursor.First().value)) {
    const std::string token = DataOf(event.document().Get("_id")) + name;
    if (token <= position_) continue;
    source.events.push_back(Bson(event.document()).With({{"_id", Doc("_data", token)}}));
  }
}

MergedStream::Source* MergedStream::Earliest() {
  Source* earliest = nullptr;
  for (auto& [shard, source] : sources_) {
    if (source.events.empty()) continue;
    if (earliest == nullptr || TokenOf(source.events.front()) < TokenOf(earliest->events.front())) {
      earliest = &source;
    }
  }
  return earliest;
}

std::string MergedStream::ReportedByAll() const {
  return std::ranges::min_element(sources_, {},
                                  [](const auto& entry) { return entry.second.reported; })
      ->second.reported;
}

bool MergedStream::looks_up() const {
  return StringIn(options_.Get("fullDocument")) == "updateLookup";
}

void MergedStream::KeepLaterStages() {
  const Document stages = context_.constants.Keep(command_.Get("pipeline")).document();
  const Document later = LaterStages(stages, context_);
  if (later.empty()) return;
  DefineVariables(context_.constants.Keep(DocumentIn(command_.Get("let"))).document(), context_);
  later_stages_.emplace(later, document::Pipeline::Place::kFacet, "", context_);
  command_ = command_.With({{"pipeline", ArrayOf({stages.First().value})}});
}

Task MergedStream::ApplyLaterStages(Bson& event) {
  if (!later_stages_) co_return;
  const Bson whole = std::exchange(event, {});
  std::vector<std::string> input(1, std::string(whole.view().bytes()));
  const document::StagePtr rows = later_stages_->OpenOn(MakeList(std::move(input), context_));
  document::Row row;
  const bool is_kept = co_await document::NextRow(*rows, row);
  if (!is_kept) co_return;
  document::CheckKeepsToken(row.document, whole.Get("_id"));
  event = Bson(row.document);
}

// The shard that logged an update may since have given the document to another.
Task MergedStream::LookUpAgain(const std::string& origin, Bson& event) const {
  if (!looks_up() || StringIn(event.Get("operationType")) != "update") co_return;
  const Document place = DocumentIn(event.Get("ns"));
  const Courier courier = courier_.To(StringIn(place.Get("db")));
  const std::string collection = StringIn(place.Get("coll"));
  const std::string name = courier.database() + '.' + collection;
  const Bson find = Doc({{"find", collection},
                         {"filter", event.Get("documentKey")},
                         {"limit", 1},
                         {"singleBatch", true}});

  for (int tries = 0; courier.router().map()->FindSharded(name) != nullptr;) {
    // Another shard may have another document with this _id, so the origin has the last word.
    std::vector<Target> targets = courier.EveryCopyOf(name);
    std::ranges::stable_partition(targets, [&](const Target& one) { return one.shard != origin; });
    std::vector<Call> calls;
    calls.reserve(targets.size());
    for (const Target& target : targets)
      calls.push_back(courier.Send(target, find, Purpose::kRead));
    co_await AwaitAll(calls);
    const auto is_stale = [](const Call& call) {
      return CodeOf(call.reply()) == Code::kStaleConfig;
    };
    if (std::ranges::any_of(calls, is_stale)) {
      co_await courier.RecoverFromStaleMap(tries);
      continue;
    }
    Value current = Value::Null();
    for (const Call& call : calls) {
      const Document cursor = DocumentIn(ExpectResumable(call.reply()).Get("cursor"));
      for (const Value found : ElementsIn(cursor.Get("firstBatch"))) current = found;
    }
    event = event.With({{"fullDocument", current}});
    break;
  }
}

Task MergedStream::AskThoseThatRanDry() {
  // The second time round, those that were asked first catch up with what the others have said.
  for (int pass = 0; pass < 2; ++pass) {
    std::string furthest;
    for (const auto& [shard, source] : sources_) {
      if (!source.events.empty() || source.cursor.id == 0)
        furthest = std::max(furthest, source.reported);
    }
    for (auto& entry : sources_) {
      Source& source = entry.second;
      const bool is_behind = source.reported < furthest;
      if (source.cursor.id == 0 || !(is_behind || (pass == 0 && source.events.empty()))) continue;
      if (source.events.size() >= document::FirstBatch::kDefaultSize) continue;
      const Target target{entry.first};
      const Bson catch_up = Doc("_shardsvrCatchUp", 1);
      const Bson more = Doc({{"getMore", source.cursor.id},
                             {"collection", source.cursor.collection},
                             {"maxTimeMS", 0}});
      if (is_behind) co_await courier_.router().caller().Ask(entry.first, "admin", catch_up);
      const Bson reply = co_await courier_.Send(target, more, Purpose::kMore);
      Take(source, reply);
    }
  }
  co_await OpenOnNewShards();
}

Task MergedStream::FillBatch(std::string safe, std::optional<std::int64_t> size,
                             std::vector<Bson>& batch) {
  std::size_t bytes = 0;
  for (Source* next = Earliest(); next != nullptr && size != std::ssize(batch); next = Earliest()) {
    Bson event = next->events.front();
    const std::string token = TokenOf(event);
    if (token > safe) break;
    co_await LookUpAgain(next->cursor.place.shard, event);
    co_await ApplyLaterStages(event);
    bytes += event.view().bytes().size();
    if (!batch.empty() && bytes > document::bson::kMaxDocumentSize) break;
    if (!event.empty()) batch.push_back(event);
    position_ = token;
    next->events.pop_front();
  }
}

Task MergedStream::Reply(Request& request, std::string_view batch_name,
                         std::optional<std::int64_t> size, Duration patience) {
  // One that is cut short has lost events, and stays busy.
  if (std::exchange(is_busy_, true))
    Fail(Code::kCursorNotFound, "cursor id {} is in use, or has failed", id_);
  Process& process = courier_.router().process();
  const Duration deadline = process.Elapsed() + patience;
  std::vector<Bson> batch;
  while (size != 0) {
    co_await AskThoseThatRanDry();
    const std::string safe = ReportedByAll();
    const std::string before = position_;
    co_await FillBatch(safe, size, batch);
    const bool has_dropped_all = batch.empty() && position_ != before;
    if (Earliest() == nullptr) position_ = std::max(position_, safe);
    has_ended_ = std::ranges::any_of(sources_, [this](const auto& entry) {
      return entry.second.cursor.id == 0 && entry.second.reported <= position_;
    });
    if (!batch.empty() || has_ended_ || process.Elapsed() >= deadline) break;
    if (!has_dropped_all) co_await courier_.router().caller().Sleep(kPause);
  }
  if (position_.empty()) position_ = ReportedByAll();
  is_busy_ = false;
  request.reply.Add("cursor", Doc({{batch_name, ArrayOf(batch)},
                                   {"postBatchResumeToken", Doc("_data", position_)},
                                   {"id", id()},
                                   {"ns", full_name_}}));
}

Task RouteChangeStream(Errand& errand) {
  Request& request = errand.request();
  if (errand.is_in_transaction()) {
    Fail(Code::kOperationNotSupportedInTransaction,
         "a change stream cannot be part of a transaction");
  }
  const auto first = TakeCursorOptions(request.arguments, document::FirstBatch::kDefaultSize);
  const auto stream = std::make_shared<MergedStream>(errand);
  co_await stream->Open();
  co_await stream->Reply(request, "firstBatch", first.size, Duration::zero());
  if (stream->id() == 0) co_return;
  errand.router().passed_cursors()[stream->id()] = {.last_used = request.now, .stream = stream};
}

}  // namespace gemel::sim::sharding
