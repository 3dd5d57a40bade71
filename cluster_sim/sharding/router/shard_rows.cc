#include "cluster_sim/sharding/router/shard_rows.h"

#include "document_layer/plan/horizon.h"
#include "document_layer/plan/stages.h"

namespace gemel::sim::sharding {
namespace {

using document::Pull;
using document::Query;
using document::SearchKind;
using RowMetadata = document::Metadata;

constexpr std::string_view kMetadataPrefix = "__metadata_";

std::string FieldFor(std::string_view metadata) {
  return std::string(kMetadataPrefix).append(metadata);
}

SearchKind SearchOf(const Query& query) {
  return query.metadata == nullptr ? SearchKind::kNone : query.metadata->source();
}

bool Mentions(Value value, std::string_view name) {
  for (const Field& field : DocumentIn(value)) {
    if (field.name == name || Mentions(field.value, name)) return true;
  }
  return false;
}

Bson CollationOf(const document::Context& context) {
  return context.collation ? Bson(context.collation->specification()) : Doc("locale", "simple");
}

[[noreturn]] void RefuseSearchWithExpr() {
  Unsupported("a search with $expr across shards in this place");
}

/// An $expr may read variables that only the router has, so there the router filters.
document::StagePtr Fetch(const Courier& courier, std::string_view collection,
                         const std::shared_ptr<const Query>& query, document::Context& context) {
  const Bson options = Doc({{"hint", query->hint}, {"collation", CollationOf(context)}});
  if (!Mentions(query->written_filter, "$expr")) {
    return SkipAndLimit(FindOnShards(courier, collection, query, options, context), *query);
  }
  if (query->search != nullptr) RefuseSearchWithExpr();
  const auto all = std::make_shared<Query>(Document(), context);
  all->sort = query->sort;
  return SkipAndLimit(
      MakeFilter(FindOnShards(courier, collection, all, options, context), query->filter), *query);
}

document::StagePtr FetchNear(const Courier& courier, std::string_view collection, Document options,
                             const std::shared_ptr<const Query>& query,
                             document::Context& context) {
  if (Mentions(query->written_filter, "$expr")) RefuseSearchWithExpr();
  std::vector<Bson> stages{Doc("$geoNear", options), Doc("$addFields", MetadataFields(*query))};
  if (query->limit) stages.push_back(Doc("$limit", *query->limit));
  const Bson aggregate = Doc({{"aggregate", collection},
                              {"pipeline", ArrayOf(stages)},
                              {"collation", CollationOf(context)},
                              {"cursor", Document()}});
  return std::make_unique<ShardRows>(
      courier,
      ShardQuery{JoinName(courier.database(), collection), query, aggregate, OrderOf(*query, {})},
      context);
}

}  // namespace

ShardRows::ShardRows(Courier courier, ShardQuery query, document::Context& context)
    : Stage("SHARD_MERGE"),
      courier_(std::move(courier)),
      query_(std::move(query)),
      context_(context),
      abandoned_(courier_.router().abandoned_cursors()) {
  if (!query_.order.empty()) order_ = document::SortOrder(query_.order.view(), context.collator());
}

ShardRows::~ShardRows() { Abandon(); }

void ShardRows::Abandon() {
  for (const Source& source : sources_) {
    if (source.cursor.id != 0) abandoned_->push_back(source.cursor);
  }
  sources_.clear();
}

void ShardRows::Source::Take(Bson batch) {
  reply = std::move(batch);
  const Document fields = DocumentIn(reply.Get("cursor"));
  cursor.id = NumberIn(fields.Get("id"));
  next = ElementsIn(fields.First().value).begin();
}

Task ShardRows::Open() {
  for (int tries = 0; !is_open_;) {
    const std::vector<Target> targets = courier_.TargetsOf(query_.name, query_.query->filter);
    std::vector<Call> calls;
    calls.reserve(targets.size());
    for (const Target& target : targets) {
      calls.push_back(courier_.Send(target, query_.command, Purpose::kRead));
    }
    co_await AwaitAll(calls);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      sources_.push_back(
          {{targets[i].OfCursorFrom(calls[i]), courier_.database(), CollectionOf(query_.name)}});
      sources_.back().Take(calls[i].reply());
    }
    is_open_ = true;
    for (const Call& call : calls) {
      if (CodeOf(call.reply()) == Code::kStaleConfig) {
        is_open_ = false;
      } else {
        ExpectOk(call.reply());
      }
    }
    if (is_open_) break;
    Abandon();
    co_await courier_.RecoverFromStaleMap(tries);
  }
}

bool ShardRows::Fill(Source& source) {
  while (!source.has_row() && source.cursor.id != 0) {
    if (!source.more) {
      const Bson more =
          Doc({{"getMore", source.cursor.id}, {"collection", source.cursor.collection}});
      source.more = courier_.Send(source.cursor.place, more, Purpose::kMore);
    }
    if (!source.more->Advance()) return false;
    source.Take(ExpectOk(source.more->reply()));
    source.more.reset();
  }
  return true;
}

Pull ShardRows::Produce(document::Row& row) {
  if (!is_open_) {
    if (!opening_) opening_.emplace(Open());
    if (!opening_->Advance()) return Pull::kYield;
  }
  if (context_.budget.spent()) return Pull::kYield;
  context_.budget.Spend();

  Source* first = nullptr;
  for (Source& source : sources_) {
    if (!Fill(source)) return Pull::kYield;
    if (!source.has_row()) continue;
    if (!order_.empty() && !source.sort_key) {
      source.sort_key = order_.KeyOf((*source.next).document());
    }
    if (first == nullptr || source.sort_key < first->sort_key) first = &source;
    if (order_.empty()) break;
  }
  if (first == nullptr) return Pull::kEnd;
  row = {Unpack(*first, (*first->next).document())};
  ++first->next;
  first->sort_key.reset();
  last_ = first;
  return Pull::kRow;
}

void ShardRows::Describe(Builder& out, bool /*with_counts*/) const {
  out.Add("command", query_.command);
  Builder shards = out.OpenArray("shards");
  for (const Target& target : courier_.TargetsOf(query_.name, query_.query->filter)) {
    shards.PushDocument().Add("shardName", target.shard);
  }
}

Document ShardRows::Unpack(const Source& source, Document row) {
  if (query_.names_shard) {
    unpacked_ = Bson(row).With({{"shard", source.cursor.place.shard}});
    return unpacked_.view();
  }
  if (query_.query->metadata == nullptr) return row;
  std::string bytes;
  Builder own(bytes);
  Builder metadata = query_.query->metadata->Replace();
  for (const Field& field : row) {
    if (field.name.starts_with(kMetadataPrefix)) {
      metadata.Add(field.name.substr(kMetadataPrefix.size()), field.value);
    } else {
      own.Add(field);
    }
  }
  unpacked_ = Bson(own.Finish());
  return unpacked_.view();
}

Bson MetadataFields(const Query& query) {
  Bson fields;
  const auto add = [&](std::string_view name) {
    fields = fields.With({{FieldFor(name), Doc("$meta", name)}});
  };
  if (SearchOf(query) == SearchKind::kText) add(RowMetadata::kTextScore);
  if (SearchOf(query) == SearchKind::kNear) {
    add(RowMetadata::kDistance);
    add(RowMetadata::kLocation);
  }
  return fields;
}

Bson OrderOf(const Query& query, Document sort) {
  if (!sort.Get("$natural").missing()) return {};
  if (sort.empty() && SearchOf(query) == SearchKind::kNear) {
    return Doc(FieldFor(RowMetadata::kDistance), 1);
  }
  Bson order;
  for (const Field& field : sort) {
    order = field.value.is_document()
                ? order.With({{FieldFor(StringIn(field.value.document().Get("$meta"))), -1}})
                : order.With({field});
  }
  return order;
}

std::unique_ptr<ShardRows> FindOnShards(const Courier& courier, std::string_view collection,
                                        const std::shared_ptr<const Query>& query,
                                        const Bson& options, document::Context& context) {
  // Any one shard may have all the rows that are skipped.
  const Value limit = query->limit
                          ? Value(*query->limit + std::min(query->skip, INT64_MAX - *query->limit))
                          : Value();
  const Document sort = query->sort.specification();
  const Bson metadata = MetadataFields(*query);
  std::string bytes;
  Builder find(bytes);
  find.Add(options.Get("returnKey").IsTrue() ? "_shardsvrFindWithKeys" : "find", collection)
      .Add("filter", query->written_filter)
      .Add("sort", OnlyIf(!sort.empty(), sort))
      .Add("limit", limit)
      .Add("projection", OnlyIf(!metadata.empty(), metadata))
      .AddFieldsOf(options.With({{"returnKey", {}}}).view());
  return std::make_unique<ShardRows>(courier,
                                     ShardQuery{JoinName(courier.database(), collection), query,
                                                Bson(find.Finish()), OrderOf(*query, sort)},
                                     context);
}

document::StagePtr SkipAndLimit(document::StagePtr rows, const Query& query) {
  if (query.skip > 0) rows = MakeSkip(std::move(rows), query.skip);
  return query.limit ? MakeLimit(std::move(rows), *query.limit) : std::move(rows);
}

std::shared_ptr<const document::Horizon> ClusterHorizon(const Courier& courier) {
  return std::make_shared<document::Horizon>(document::Horizon{
      .fetch = std::bind_front(Fetch, courier), .fetch_near = std::bind_front(FetchNear, courier)});
}

}  // namespace gemel::sim::sharding
