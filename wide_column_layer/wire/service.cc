// What a node's connections share: the database, and the news of its schema.
#include "wide_column_layer/schema/catalog_format.h"
#include "wide_column_layer/wire/session.h"

namespace gemel::wide_column {
namespace {

std::vector<KeyRange> WithCounters(storage::Image::Spared spared) {
  std::vector<KeyRange> ranges{Catalog::KeysOfCounters()};
  ranges.insert(ranges.end(), spared.begin(), spared.end());
  return ranges;
}

}  // namespace

std::unique_ptr<Session> CqlService::Connect(Channel& channel) {
  return std::make_unique<CqlSession>(*this, channel);
}

Database& CqlService::database() {
  if (!database_) {
    database_.emplace(engine_, clock_, random_, coordinator_, controls_);
    database_->node().replica().set_tracer(*tracer_);
    return *database_;
  }
  if (is_stale_) database_->Reload();
  is_stale_ = false;
  return *database_;
}

void CqlService::ShareTracer(Tracer& tracer, std::string node_name, std::string address) {
  tracer_ = &tracer;
  tracer.addresses[node_name] = std::move(address);
  node_name_ = std::move(node_name);
}

void CqlService::Announce(const Event& event) {
  for (CqlSession* listener : listeners) listener->Tell(event);
}

void CqlService::Commit() {
  try {
    engine_.Commit();
  } catch (const storage::StorageError&) {
    is_stale_ = true;
    throw;
  }
}

void CqlService::AnnounceChanges(const Keyspace* before, const Keyspace* after) {
  const std::string& keyspace = (before != nullptr ? before : after)->name;
  const auto tell = [&](std::string_view change, std::string_view target, const std::string& name) {
    Announce(Event::OfSchema({change, target, keyspace, name}));
  };
  const auto tell_differences = [&](std::string_view target, const auto& old, const auto& now) {
    for (const auto& [name, definition] : old) {
      if (!now.contains(name)) tell("DROPPED", target, name);
    }
    for (const auto& [name, definition] : now) {
      const auto was = old.find(name);
      if (was == old.end() || was->second != definition) {
        tell(was == old.end() ? "CREATED" : "UPDATED", target, name);
      }
    }
  };
  if (after == nullptr) return tell("DROPPED", "KEYSPACE", "");
  const Keyspace nothing;
  const Keyspace& old = before != nullptr ? *before : nothing;
  if (EncodeEntry(old) != EncodeEntry(*after))
    tell(before == nullptr ? "CREATED" : "UPDATED", "KEYSPACE", "");
  tell_differences("TYPE", old.types, after->types);
  tell_differences("TABLE", old.tables, after->tables);
}

storage::Image CqlService::Save(const storage::Reader& engine, storage::Image::Spared spared) {
  return {engine, WithCounters(spared)};
}

void CqlService::Restore(const storage::Image& image, storage::Image::Spared spared) {
  // Traces hold the values of statements. One may still be in use, so it is emptied in its place,
  // and system_traces leaves out those without an id.
  for (const RequestTracePtr& trace : tracer_->traces()) *trace = {};
  const ByName<Keyspace> before = database().node().catalog().keyspaces();
  is_stale_ = true;
  image.WriteTo(engine_, WithCounters(spared));

  const Catalog& catalog = database().node().catalog();
  for (const auto& [name, keyspace] : before)
    AnnounceChanges(&keyspace, catalog.FindKeyspace(name));
  for (const auto& [name, keyspace] : catalog.keyspaces()) {
    if (!before.contains(name)) AnnounceChanges(nullptr, &keyspace);
  }
}

}  // namespace gemel::wide_column
