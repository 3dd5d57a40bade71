// Scatter and gather: a stage whose rows come from a cursor on each of several shards. Whatever
// stages follow it are the document layer's own, and do not know.
//
// With an order, each shard has sorted its rows, and the next row is the least of their first ones.
// Without, the shards' rows follow one another. A shard is asked for more only when its batch is
// used up, and meanwhile the stage yields as one that has spent its budget does.
#pragma once

#include <optional>

#include "cluster_sim/sharding/router/errand.h"

namespace gemel::sim::sharding {

struct ShardQuery {
  std::string name;
  /// Its filter chooses the shards. If it is a search, the rows have MetadataFields.
  std::shared_ptr<const document::Query> query;
  /// A find or an aggregate.
  Bson command;
  /// As a sort is written. Empty for none.
  Bson order;
  /// Whether each row is to say which shard it is from.
  bool names_shard = false;
};

class ShardRows final : public document::Stage {
 public:
  ShardRows(Courier courier, ShardQuery query, document::Context& context);
  ~ShardRows() override;

  /// Makes the cursors, all by one version of the map. Otherwise the first pull does.
  Task Open();

  /// That of the row which was pulled last.
  const std::string& shard() const { return last_->cursor.place.shard; }

 private:
  struct Source {
    RemoteCursor cursor;
    Bson reply;
    document::bson::Iterator<Value> next = ElementsIn({}).begin();
    std::optional<Call> more;
    /// Of the next row, once it has been worked out.
    std::optional<std::string> sort_key;

    void Take(Bson batch);
    bool has_row() const { return next != std::default_sentinel; }
  };

  document::Pull Produce(document::Row& row) override;
  void Describe(Builder& out, bool with_counts) const override;
  /// False if it must wait.
  bool Fill(Source& source);
  Document Unpack(const Source& source, Document row);
  void Abandon();

  Courier courier_;
  ShardQuery query_;
  document::Context& context_;
  std::shared_ptr<std::vector<RemoteCursor>> abandoned_;
  document::SortOrder order_;
  std::optional<Task> opening_;
  bool is_open_ = false;
  std::vector<Source> sources_;
  const Source* last_ = nullptr;
  Bson unpacked_;
};

/// A search's score or distance is not part of a document, so it travels in fields that are added
/// for the purpose. These are their expressions, or nothing if the query is no search.
Bson MetadataFields(const document::Query& query);
/// The order in which a query's rows come from a shard: `sort`, or else by distance if it has one.
Bson OrderOf(const document::Query& query, Document sort);

/// A find for the rows of a compiled query, without its skip and limit but with as few as they
/// need. `options` are further ones for the command. With `returnKey` among them the rows are
/// whole all the same, and have their keys in kIndexKeyField.
std::unique_ptr<ShardRows> FindOnShards(const Courier& courier, std::string_view collection,
                                        const std::shared_ptr<const document::Query>& query,
                                        const Bson& options, document::Context& context);
document::StagePtr SkipAndLimit(document::StagePtr rows, const document::Query& query);

/// Lets the router's own pipelines read any collection of the request's database.
std::shared_ptr<const document::Horizon> ClusterHorizon(const Courier& courier);

}  // namespace gemel::sim::sharding
