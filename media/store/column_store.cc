// A description is one partition with a row for each path (mpeg7/shredding.h). CQL answers only
// questions that a table was laid out for, so each kind of question has its own:
//
//   descriptions           (name), edition, position -> path, field, value    one description
//   descriptions_by_field  (field), name, edition, position -> path, value    one field of all
//   objects                (name), edition, position -> type, colour, ...     the shapes of a file
//   blobs                  (name), edition, position -> data                  the original
//   scenes                 (name) -> its edition and summary, indexed         searches, histograms
//
// No write spans partitions atomically. So a load writes a new edition beside the old, switches to
// it with one write to `scenes`, and only then deletes the old. If it is cut off, the entry is
// whole in one edition, and the next load clears what is left of the other.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "media/mpeg7/shredding.h"
#include "media/store/keyspace.h"
#include "media/store/store.h"

namespace gemel::media {
namespace {

using client::CqlReply;
using client::CqlValue;
using wide_column::NotationReader;
using wide_column::Serialize;
using Values = Keyspace::Values;

constexpr std::string_view kCreateKeyspace =
    "CREATE KEYSPACE IF NOT EXISTS @ "
    "WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}";
constexpr std::array kCreateTables{
    "CREATE TABLE IF NOT EXISTS @.descriptions "
    "(name text, edition int, position int, path text, field text, value text, "
    "PRIMARY KEY (name, edition, position))",
    "CREATE MATERIALIZED VIEW IF NOT EXISTS @.descriptions_by_field "
    "AS SELECT * FROM @.descriptions "
    "WHERE field IS NOT NULL AND name IS NOT NULL AND edition IS NOT NULL "
    "AND position IS NOT NULL PRIMARY KEY (field, name, edition, position)",
    "CREATE TABLE IF NOT EXISTS @.objects (name text, edition int, position int, type text, "
    "colour text, instances bigint, volume double, PRIMARY KEY (name, edition, position))",
    "CREATE TABLE IF NOT EXISTS @.blobs "
    "(name text, edition int, position int, data blob, PRIMARY KEY (name, edition, position))",
};
constexpr std::string_view kCreateSummaries =
    "CREATE TABLE IF NOT EXISTS @.{} (name text PRIMARY KEY, edition int, original_size bigint, "
    "volume double, shapes frozen<map<text, bigint>>, histogram frozen<map<int, int>>, "
    "spread frozen<list<double>>, types set<text>, colours set<int>)";
constexpr std::string_view kSummaryColumns = "name, edition, volume, shapes, histogram, spread";
constexpr std::string_view kIndexed = "scenes";
constexpr std::string_view kUnindexed = "unindexed_scenes";
constexpr std::string_view kInsertRow =
    "INSERT INTO @.descriptions (name, edition, position, path, field, value) "
    "VALUES (?, ?, ?, ?, ?, ?)";
constexpr std::string_view kSelectRows = "SELECT path, value FROM @.descriptions WHERE name = ?";

/// Descriptors that are added to a description are an edition of their own, after all others.
constexpr std::int32_t kAdditions = INT32_MAX;
constexpr std::int32_t kChunksPerPage = 16;

/// The key of one load of one file.
struct Edition {
  std::string name;
  /// From 1. A name whose first load was cut off is at 0.
  std::int32_t number = 0;

  /// The values of one of its rows, in any table: the key, and then `cells`.
  Values Row(std::size_t position, const Values& cells) const {
    Values row{name, Serialize(number), Serialize(static_cast<std::int32_t>(position))};
    row.insert(row.end(), cells.begin(), cells.end());
    return row;
  }
};

void AppendElement(std::string& bytes, const std::string& text) {
  wide_column::AppendBytes(bytes, text);
}

void AppendElement(std::string& bytes, Number auto number) {
  AppendElement(bytes, Serialize(number));
}

template <class Key, class Mapped>
void AppendElement(std::string& bytes, const std::pair<Key, Mapped>& entry) {
  AppendElement(bytes, entry.first);
  AppendElement(bytes, entry.second);
}

/// A list, a set or a map.
std::string Collection(const auto& elements) {
  std::string bytes;
  wide_column::AppendInt(bytes, std::ranges::distance(elements));
  for (const auto& element : elements) AppendElement(bytes, element);
  return bytes;
}

template <Number T>
T NumberIn(const CqlValue& value) {
  return NotationReader(value.value_or("")).Read<T>();
}

/// Calls `read` once for each element, with a reader that stands at it.
void ReadCollection(const CqlValue& value, const auto& read) {
  if (!value) return;
  NotationReader reader(*value);
  for (std::int32_t left = reader.ReadInt(); left > 0; --left) read(reader);
}

void ReadHistogram(const CqlValue& value, const auto& visit) {
  ReadCollection(value, [&](NotationReader& reader) {
    const auto bin = NumberIn<Bin>(reader.ReadBytes());
    visit(bin, NumberIn<std::int32_t>(reader.ReadBytes()));
  });
}

std::optional<std::string> Serialized(std::optional<double> number) {
  return number ? std::optional(Serialize(*number)) : std::nullopt;
}

Values SummaryValues(const Entry& entry, const Edition& edition, const Summary& summary) {
  return {Serialize(edition.number),
          Serialize(std::ssize(entry.original)),
          Serialized(summary.volume),
          Collection(summary.shapes),
          Collection(summary.histogram),
          Collection(summary.spread),
          Collection(std::views::keys(summary.shapes)),
          Collection(std::views::keys(summary.histogram)),
          entry.name};
}

void ReadSummary(CqlReply& row, const SummaryVisitor& visit) {
  const std::string_view name = row.NextValue().value_or("");
  const bool is_complete = row.NextValue().has_value();
  Summary summary;
  if (const CqlValue volume = row.NextValue()) summary.volume = NumberIn<double>(volume);
  ReadCollection(row.NextValue(), [&](NotationReader& reader) {
    const std::string type(reader.ReadLongString());
    summary.shapes[type] = NumberIn<std::int64_t>(reader.ReadBytes());
  });
  ReadHistogram(row.NextValue(),
                [&](Bin bin, std::int32_t weight) { summary.histogram[bin] = weight; });
  std::size_t i = 0;
  ReadCollection(row.NextValue(), [&](NotationReader& reader) {
    summary.spread.at(i++) = NumberIn<double>(reader.ReadBytes());
  });
  if (is_complete) visit(name, summary);
}

std::vector<Values> RowsOf(const Edition& edition, pugi::xml_node node, const std::string& path) {
  std::vector<Values> rows;
  VisitRows(node, path, [&](std::string_view row_path, std::string_view value) {
    rows.push_back(
        edition.Row(rows.size(), {std::string(row_path), FieldOf(row_path), std::string(value)}));
  });
  return rows;
}

class ColumnStore final : public Store {
 public:
  ColumnStore(client::CqlClient client, StoreOptions options)
      : keyspace_(std::move(client), options.database), options_(std::move(options)) {}

  void Create() override {
    const auto create_table = [&](std::string_view statement) {
      keyspace_.Query(std::string(statement) + options_.terms.table_options);
    };
    keyspace_.Query(kCreateKeyspace);
    std::ranges::for_each(kCreateTables, create_table);
    for (const std::string_view table : SummaryTables()) {
      create_table(fmt::format(kCreateSummaries, table));
    }
    for (const std::string_view column : {"types", "colours", "volume"}) {
      keyspace_.Query(fmt::format(
          "CREATE INDEX IF NOT EXISTS scenes_by_{0} ON @.scenes ({0}) USING 'sai'", column));
    }
  }

  bool Exists() override {
    bool exists = false;
    keyspace_.Select(
        "SELECT table_name FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?",
        {options_.database, std::string(kIndexed)},
        [&](CqlReply& row) { exists = row.NextValue().has_value(); });
    return exists;
  }

  std::size_t Put(std::span<const Entry> entries) override {
    const std::map<std::string, std::int32_t> known = EditionsOf(entries);
    for (const auto& [name, number] : known) DeleteEditions(">", {name, number});
    // A bare row tells the next load that there may be something to clear.
    for (const Entry& entry : entries) {
      keyspace_.Write("INSERT INTO @.scenes (name) VALUES (?)", {{entry.name}});
    }
    keyspace_.AwaitWrites();

    std::vector<Values> summaries;
    for (const Entry& entry : entries) {
      const Edition edition{entry.name, known.contains(entry.name) ? known.at(entry.name) + 1 : 1};
      const XmlFile xml(entry.xml);
      keyspace_.Write(kInsertRow, RowsOf(edition, xml.document(), ""));
      WriteObjects(edition, ObjectsIn(xml.root()));
      WriteChunks(edition, entry.original);
      summaries.push_back(SummaryValues(entry, edition, SummaryOf(xml.root())));
    }
    keyspace_.AwaitWrites();

    for (std::size_t i = 0; i < entries.size(); ++i) {
      WriteSummary(summaries[i], known.contains(entries[i].name));
    }
    keyspace_.AwaitWrites();
    for (const auto& [name, number] : known) DeleteEditions("<=", {name, number});
    keyspace_.AwaitWrites();
    return std::ranges::count_if(std::views::values(known), [](auto number) { return number > 0; });
  }

  std::optional<std::string> Xml(const std::string& name) override {
    const std::optional<Stored> stored = Find(name);
    if (!stored) return std::nullopt;
    pugi::xml_document xml;
    RowAssembler assembler(xml);
    keyspace_.Select("SELECT path, value FROM @.descriptions WHERE name = ? AND edition IN (?, ?)",
                     {name, Serialize(stored->edition), Serialize(kAdditions)}, [&](CqlReply& row) {
                       const std::string_view path = row.NextValue().value_or("");
                       assembler.Add(path, row.NextValue().value_or(""));
                     });
    if (Find(name) != stored) throw Refusal("it was replaced while it was being read");
    return PrintXml(xml);
  }

  std::optional<std::string> Original(const std::string& name) override {
    const std::optional<Stored> stored = Find(name);
    if (!stored) return std::nullopt;
    std::string bytes;
    keyspace_.Select(
        "SELECT data FROM @.blobs WHERE name = ? AND edition = ?",
        {name, Serialize(stored->edition)},
        [&](CqlReply& row) { bytes += row.NextValue().value_or(""); }, kChunksPerPage);
    if (std::ssize(bytes) != stored->original_size) {
      throw Refusal("chunks of its stored original are missing");
    }
    return bytes;
  }

  void Search(const Filter& filter, Indexes indexes, const SummaryVisitor& visit) override {
    std::string statement = fmt::format("SELECT {} FROM @.{}", kSummaryColumns,
                                        indexes == Indexes::kUsed ? kIndexed : kUnindexed);
    Values values;
    const auto require = [&](std::string_view relation, std::string value) {
      statement.append(values.empty() ? " WHERE " : " AND ").append(relation);
      values.emplace_back(std::move(value));
    };
    for (const std::string& type : filter.shapes) require("types CONTAINS ?", type);
    for (const Bin bin : filter.colours) require("colours CONTAINS ?", Serialize(bin));
    if (filter.least_volume) require("volume >= ?", Serialize(*filter.least_volume));
    if (filter.most_volume) require("volume <= ?", Serialize(*filter.most_volume));
    if (indexes == Indexes::kAvoided) statement += " ALLOW FILTERING";
    keyspace_.Select(statement, values, [&](CqlReply& row) { ReadSummary(row, visit); });
  }

  Totals SumHistograms(Aggregation) override {
    Totals totals;
    keyspace_.Select("SELECT histogram FROM @.scenes", {}, [&](CqlReply& row) {
      ReadHistogram(row.NextValue(),
                    [&](Bin bin, std::int32_t weight) { totals[bin].Add(weight); });
    });
    return totals;
  }

  Tally ReadField(const std::string& path) override {
    Tally tally;
    keyspace_.Select("SELECT path, value FROM @.descriptions_by_field WHERE field = ?",
                     {FieldOf(path)}, [&](CqlReply& row) {
                       const bool is_wanted =
                           WithoutPositions(row.NextValue().value_or("")) == path;
                       const std::string_view value = row.NextValue().value_or("");
                       if (is_wanted) ++tally[std::string(value)];
                     });
    return tally;
  }

  void SendFetch(const std::string& name) override {
    fetched_ = {name};
    keyspace_.SendSelect(kSelectRows, fetched_);
  }

  std::int64_t ReceiveFetch() override {
    std::int64_t size = 0;
    keyspace_.ReceiveRows(kSelectRows, fetched_, [&](CqlReply& row) {
      row.NextValue();
      size += std::ssize(row.NextValue().value_or(""));
    });
    return size;
  }

  void SendDescriptor(const std::string& name, const std::string& root_name,
                      pugi::xml_node descriptor) override {
    const std::string path = fmt::format("/{}/{}", root_name, descriptor.name());
    keyspace_.Write(kInsertRow, RowsOf({name, kAdditions}, descriptor, path));
  }

  void ReceiveAcknowledgement() override { keyspace_.AwaitWrites(); }

 private:
  struct Stored {
    std::int32_t edition = 0;
    std::int64_t original_size = 0;

    bool operator==(const Stored&) const = default;
  };

  std::vector<std::string_view> SummaryTables() const {
    return options_.can_avoid_indexes ? std::vector{kIndexed, kUnindexed} : std::vector{kIndexed};
  }

  /// Nothing unless a load of it has been completed.
  std::optional<Stored> Find(const std::string& name) {
    std::optional<Stored> stored;
    keyspace_.Select(
        "SELECT edition, original_size FROM @.scenes WHERE name = ?", {name}, [&](CqlReply& row) {
          if (const CqlValue edition = row.NextValue()) {
            stored = {NumberIn<std::int32_t>(edition), NumberIn<std::int64_t>(row.NextValue())};
          }
        });
    return stored;
  }

  /// For those of which a load has been begun.
  std::map<std::string, std::int32_t> EditionsOf(std::span<const Entry> entries) {
    std::map<std::string, std::int32_t> editions;
    keyspace_.Select("SELECT name, edition FROM @.scenes WHERE name IN ?",
                     {Collection(entries | std::views::transform(&Entry::name))},
                     [&](CqlReply& row) {
                       std::int32_t& number = editions[std::string(row.NextValue().value_or(""))];
                       if (const CqlValue edition = row.NextValue())
                         number = NumberIn<std::int32_t>(edition);
                     });
    return editions;
  }

  void DeleteEditions(std::string_view comparison, const Edition& edition) {
    for (const std::string_view table : {"descriptions", "objects", "blobs"}) {
      keyspace_.Write(
          fmt::format("DELETE FROM @.{} WHERE name = ? AND edition {} ?", table, comparison),
          {{edition.name, Serialize(edition.number)}});
    }
  }

  void WriteSummary(const Values& summary, bool replaces) {
    // Adding to a set leaves no tombstone, as assigning it does.
    const std::string_view sets =
        replaces ? "types = ?, colours = ?" : "types = types + ?, colours = colours + ?";
    for (const std::string_view table : SummaryTables()) {
      keyspace_.Write(
          fmt::format("UPDATE @.{} SET edition = ?, original_size = ?, volume = ?, shapes = ?, "
                      "histogram = ?, spread = ?, {} WHERE name = ?",
                      table, sets),
          {summary});
    }
  }

  void WriteObjects(const Edition& edition, const std::vector<Object>& objects) {
    std::vector<Values> rows;
    for (const auto& [type, instances, volume, colours] : objects) {
      const auto colour =
          colours.empty() ? std::nullopt : std::optional(colours.front().colour.Hex());
      rows.push_back(
          edition.Row(rows.size(), {type, colour, Serialize(instances), Serialized(volume)}));
    }
    keyspace_.Write(
        "INSERT INTO @.objects (name, edition, position, type, colour, instances, volume) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        rows);
  }

  void WriteChunks(const Edition& edition, const std::string& original) {
    for (std::size_t start = 0; start < original.size(); start += kChunkBytes) {
      keyspace_.Write("INSERT INTO @.blobs (name, edition, position, data) VALUES (?, ?, ?, ?)",
                      {edition.Row(start / kChunkBytes, {original.substr(start, kChunkBytes)})});
    }
  }

  Keyspace keyspace_;
  StoreOptions options_;
  Values fetched_;
};

}  // namespace

std::unique_ptr<Store> OpenColumnStore(client::CqlClient client, const StoreOptions& options) {
  return std::make_unique<ColumnStore>(std::move(client), options);
}

}  // namespace gemel::media
