#include "document_layer/oplog/oplog.h"

#include <algorithm>
#include <array>

#include "document_layer/error.h"
#include "document_layer/store/transaction.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Value;
using storage::kDefaultSpace;
using storage::KeyRange;

// Every client waits while a segment is dropped, so it is small.
constexpr std::uint64_t kSegmentBytes = 128 << 10;
constexpr std::int64_t kFormatVersion = 2;

void PutSegment(storage::WriteBatch& batch, Timestamp last, std::uint64_t bytes) {
  std::string size;
  AppendBig(size, bytes);
  batch.Put(kDefaultSpace, SegmentKey(last), size);
}

std::optional<Document> AsDocument(std::optional<std::string_view> bytes) {
  return bytes ? std::optional(Document(*bytes)) : std::nullopt;
}

}  // namespace

void Oplog::Load() {
  Extent loaded;
  for (Scan marks(store_, KeyRange::WithPrefix(kSegmentPrefix)); marks.Next();) {
    const Segment segment{RecordOfKey(marks.key()), LoadBig<std::uint64_t>(marks.value().data())};
    loaded.latest = segment.last;
    loaded.bytes_in_segments += segment.bytes;
    if (segment.bytes == 0) {
      loaded.dropped_through = segment.last;
    } else {
      loaded.segments.push_back(segment);
    }
  }
  for (Scan entries(store_, RecordsFrom(kOplogId, loaded.latest + 1)); entries.Next();) {
    loaded.latest = RecordOfKey(entries.key());
    loaded.bytes_after_segments += entries.value().size();
  }
  if (loaded.latest == 0 && !term_) loaded.latest = FirstTimestampAt(clock_.Now());
  last_given_ = std::max(last_given_, loaded.latest);
  store_.history().ForgetBefore(loaded.latest);
  extent_ = std::move(loaded);
}

void Oplog::StartAfresh(storage::WriteBatch& batch, Timestamp time) {
  const Timestamp dropped = std::max({time, latest(), last_given_}) + 1;
  batch.EraseRange(kDefaultSpace, RecordsFrom(kOplogId, 0));
  batch.EraseRange(kDefaultSpace, {PreImageKey(0, 0), PreImageKey(dropped, 0)});
  batch.EraseRange(kDefaultSpace, KeyRange::WithPrefix(kSegmentPrefix));
  PutSegment(batch, dropped, 0);
  // A segment of a nominal byte, so that a stream can start at the latest time.
  PutSegment(batch, dropped + 1, 1);
}

void Oplog::Forget() {
  extent_.reset();
  store_.history().Clear();
}

std::optional<Document> Oplog::EntryAt(Timestamp time) const {
  return AsDocument(store_.Get(RecordKey(kOplogId, time)));
}

std::optional<Document> Oplog::PreImageAt(Timestamp time, std::uint32_t operation) const {
  return AsDocument(store_.Get(PreImageKey(time, operation)));
}

void Oplog::Write(storage::WriteBatch& batch, const OplogEntry& entry) {
  // Both are copied before the store is touched, because they may point into it.
  pre_image_ = entry.pre_image ? entry.pre_image->bytes() : "";
  entry_.clear();
  bson::Builder fields(entry_);
  if (entry.origin != nullptr) AddOrigin(*entry.origin, fields);
  AddChange(entry, fields);

  Transaction* transaction = store_.transaction();
  if (transaction == nullptr)
    return Append(batch, fields, std::array{std::string_view(pre_image_)});
  fields.Finish();
  store_.Write(batch);
  transaction->Hold(Transaction::Operation{entry_, pre_image_});
}

void Oplog::WriteTransaction(storage::WriteBatch& batch, const Transaction& transaction,
                             const Origin& origin) {
  std::vector<std::string_view> pre_images;
  std::string entry;  // It may be too large to keep.
  bson::Builder fields(entry);
  AddOrigin(origin, fields);
  fields.Add("op", OplogEntry::kCommand).Add("ns", "admin.$cmd");
  {
    bson::Builder command = fields.OpenDocument("o");
    bson::Builder operations = command.OpenArray("applyOps");
    for (const Transaction::Operation& operation : transaction.operations()) {
      operations.Push(Document(operation.entry));
      pre_images.emplace_back(operation.pre_image);
    }
  }
  Append(batch, fields, pre_images);
}

void Oplog::AddOrigin(const Origin& origin, bson::Builder& fields) {
  arena_.Reset();
  fields.OpenDocument("lsid").Add("id", arena_.MakeBinary({bson::Binary::kUuid, origin.session}));
  fields.Add("txnNumber", origin.transaction_number);
  if (origin.statement) fields.Add("stmtId", *origin.statement);
}

void Oplog::AddChange(const OplogEntry& entry, bson::Builder& fields) {
  arena_.Reset();
  std::string& name = arena_.NewBuffer();
  if (!entry.database.empty()) name.append(entry.database).append(1, '.').append(entry.collection);
  fields.Add("op", entry.kind).Add("ns", name);
  if (!entry.uuid.empty()) fields.Add("ui", arena_.MakeBinary({bson::Binary::kUuid, entry.uuid}));
  fields.Add("o", entry.object).Add("o2", entry.second_object);
  if (entry.pre_image && entry.shows_pre_image) fields.Add("preImage", true);
  if (entry.measurement) fields.Add("measurement", static_cast<std::int64_t>(*entry.measurement));
  if (is_migration_) fields.Add("fromMigrate", true);
}

void Oplog::Append(storage::WriteBatch& batch, bson::Builder& fields,
                   std::span<const std::string_view> pre_images) {
  if (copied_ != nullptr) return PutCopied(batch);
  if (!takes_writes()) Fail(Code::kNotWritablePrimary, "not primary");
  AdvanceTimeTo(latest());
  const Time now = clock_.Now();
  const Timestamp time = std::max(last_given_, FirstTimestampAt(now)) + 1;
  const auto wall = std::chrono::floor<std::chrono::milliseconds>(now).time_since_epoch();
  fields.Add("ts", TimestampValue(time));
  if (term_) fields.Add("t", *term_);
  fields.Add("v", kFormatVersion).Add("wall", Value::Date(wall.count()));
  PutEntry(batch, time, fields.Finish(), pre_images);
}

void Oplog::PutEntry(storage::WriteBatch& batch, Timestamp time, Document entry,
                     std::span<const std::string_view> pre_images) {
  Extent& log = extent();
  store_.MakeWayFor(batch, time);
  AdvanceTimeTo(time);
  if (max_bytes_ == 0) {
    store_.Write(batch);
    log.latest = log.dropped_through = time;
    return grown_.Notify();
  }
  const std::size_t size_before = batch.size_bytes();
  batch.Put(kDefaultSpace, RecordKey(kOplogId, time), entry.bytes());
  for (std::uint32_t operation = 0; operation < pre_images.size(); ++operation) {
    if (pre_images[operation].empty()) continue;
    batch.Put(kDefaultSpace, PreImageKey(time, operation), pre_images[operation]);
  }
  store_.Write(batch);

  log.latest = time;
  log.bytes_after_segments += batch.size_bytes() - size_before;
  if (log.bytes_after_segments >= std::min(kSegmentBytes, max_bytes_)) EndSegment();
  grown_.Notify();
}

void Oplog::Copy(const CopiedEntry& copied, const std::function<void()>& repeat) {
  copied_ = &copied;
  try {
    repeat();
    storage::WriteBatch nothing;
    if (copied_ != nullptr) PutCopied(nothing);
  } catch (...) {
    copied_ = nullptr;
    throw;
  }
}

void Oplog::PutCopied(storage::WriteBatch& batch) {
  const CopiedEntry& copied = *std::exchange(copied_, nullptr);
  const Document entry(copied.entry);
  const std::vector<std::string_view> pre_images(copied.pre_images.begin(),
                                                 copied.pre_images.end());
  PutEntry(batch, entry.Get("ts").timestamp(), entry, pre_images);
}

std::vector<CopiedEntry> Oplog::EntriesAfter(Timestamp time, std::size_t max_bytes) {
  std::vector<CopiedEntry> entries;
  Scan images(store_, {PreImageKey(time + 1, 0), PreImageKey(UINT64_MAX, 0)});
  bool has_image = images.Next();
  std::size_t bytes = 0;
  for (Scan scan(store_, RecordsFrom(kOplogId, time + 1)); bytes < max_bytes && scan.Next();) {
    CopiedEntry& copied = entries.emplace_back(CopiedEntry{std::string(scan.value())});
    bytes += copied.entry.size();
    for (; has_image && images.key() < PreImageKey(RecordOfKey(scan.key()) + 1, 0);
         has_image = images.Next()) {
      copied.pre_images.resize(OperationOfPreImageKey(images.key()));
      bytes += copied.pre_images.emplace_back(images.value()).size();
    }
  }
  return entries;
}

void Oplog::SetCommitted(Timestamp time) {
  committed_ = time;
  grown_.Notify();
}

void Oplog::EndSegment() {
  Extent& log = extent();
  storage::WriteBatch batch;
  log.segments.push_back({log.latest, std::exchange(log.bytes_after_segments, 0)});
  log.bytes_in_segments += log.segments.back().bytes;
  PutSegment(batch, log.latest, log.segments.back().bytes);

  const Timestamp dropped_before = log.dropped_through;
  for (; log.bytes_in_segments > max_bytes_ && log.segments.size() > 1; log.segments.pop_front()) {
    log.bytes_in_segments -= log.segments.front().bytes;
    log.dropped_through = log.segments.front().last;
  }
  if (const Timestamp last = log.dropped_through; last != dropped_before) {
    const Timestamp first = dropped_before + 1;
    batch.EraseRange(kDefaultSpace, {RecordKey(kOplogId, first), RecordKey(kOplogId, last + 1)});
    batch.EraseRange(kDefaultSpace, {PreImageKey(first, 0), PreImageKey(last + 1, 0)});
    batch.EraseRange(kDefaultSpace, {SegmentKey(dropped_before), SegmentKey(last)});
    PutSegment(batch, last, 0);
  }
  store_.Write(batch);
}

}  // namespace gemel::document
