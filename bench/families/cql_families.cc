// A request is a statement in which @ stands for the keyspace and each <n> is bound as an int, so
// that a family's requests share one prepared statement. `items` has ten rows to a partition, and
// ten rows to each value of an indexed column, at any size.
#include <fmt/core.h>

#include <map>
#include <utility>

#include "bench/families/family.h"

namespace gemel::bench {
namespace {

using wide_column::Serialize;

constexpr std::int64_t kSharers = 10;
constexpr std::int64_t kLoadBatch = 50;
constexpr std::int64_t kHotUpdates = 100'000;
// Cassandra warns from 1,000 tombstones in one read, and refuses from 100,000.
constexpr std::int64_t kMostTombstones = 10'000;
constexpr std::int32_t kPageSize = 5000;

class CqlFamilyDriver final : public FamilyDriver {
 public:
  CqlFamilyDriver(const client::Target& server, const Terms& terms)
      : client_(server.Cql()), keyspace_(server.database), terms_(terms) {}

  void Load(std::int64_t records, Random& /*random*/) override {
    client_.Query(terms_.CreateKeyspace(keyspace_));
    for (const char* table : {
             "CREATE TABLE @.items (k int, c int, tag int, rank int, amount int, note text, "
             "marks map<int, int>, PRIMARY KEY (k, c))",
             "CREATE TABLE @.series (k int, c int, amount int, PRIMARY KEY (k, c))",
             "CREATE TABLE @.notes (k int PRIMARY KEY, amount int, marks map<int, int>)",
             "CREATE TABLE @.tallies (k int PRIMARY KEY, n counter)",
             "CREATE TABLE @.people (k int PRIMARY KEY, team int, amount int)",
             "CREATE MATERIALIZED VIEW @.teams AS SELECT * FROM @.people "
             "WHERE team IS NOT NULL AND k IS NOT NULL PRIMARY KEY (team, k)",
         }) {
      client_.Query(FillIn(table, keyspace_, '@').append(terms_.TableOptions()));
    }
    for (const char* index :
         {"CREATE INDEX ON @.items (tag)", "CREATE INDEX ON @.items (rank) USING 'sai'"}) {
      client_.Query(FillIn(index, keyspace_, '@'));
    }

    const std::int64_t tags = (records + kSharers - 1) / kSharers;
    WriteAll(records, [&](std::int64_t i) {
      return fmt::format(
          "INSERT INTO @.items (k, c, tag, rank, amount, note, marks) "
          "VALUES (<{}>, <{}>, <{}>, <{}>, <{}>, '{:n>100}', {{1: 1, 2: 4, 3: 9}})",
          i / kSharers, i % kSharers, i % tags, i, i % 997, "");
    });
    WriteAll(records, [](std::int64_t i) {
      return fmt::format("INSERT INTO @.people (k, team) VALUES (<{}>, <{}>)", i, i / kSharers);
    });

    // In `series`, partition 0 is long, 1 is one hot row, and 2 is a queue that has been emptied.
    const auto append = [](std::int64_t k, std::int64_t c, std::int64_t amount) {
      return fmt::format("INSERT INTO @.series (k, c, amount) VALUES (<{}>, <{}>, <{}>)", k, c,
                         amount);
    };
    WriteAll(records, [&](std::int64_t i) { return append(0, i, i % 997); });
    WriteAll(kHotUpdates, [&](std::int64_t i) { return append(1, 0, i); }, /*batch_size=*/1);
    const std::int64_t dead = std::min(records, kMostTombstones);
    WriteAll(dead + kSharers, [&](std::int64_t i) { return append(2, i, i); });
    WriteAll(dead, [](std::int64_t i) {
      return fmt::format("DELETE FROM @.series WHERE k = 2 AND c = <{}>", i);
    });
  }

  // The compiled form is the statement's id and then the values.
  std::string Compile(const std::string& request) override {
    std::string statement = FillIn(request, keyspace_, '@');
    std::string values;
    for (std::size_t at = 0; (at = statement.find('<', at)) != std::string::npos; ++at) {
      if (std::isdigit(statement[at + 1]) == 0) continue;  // A comparison.
      values += Serialize<std::int32_t>(std::stoi(statement.substr(at + 1)));
      statement.replace(at, statement.find('>', at) + 1 - at, "?");
    }
    std::string& id = prepared_[statement];
    if (id.empty()) id = client_.Prepare(statement);
    return static_cast<char>(id.size()) + id + values;
  }

  void Send(std::string_view compiled) override {
    id_ = Unpack(compiled, values_);
    SendPage(std::nullopt);
  }

  bool Receive(std::int64_t& results) override {
    client::CqlReply reply = client_.Receive();
    stream_of_last_reply_ = reply.header().stream;
    const bool has_rows = reply.OrThrow().kind() == wide_column::ResultKind::kRows;
    results += has_rows ? static_cast<std::int64_t>(reply.row_count()) : 1;
    if (!reply.paging_state()) return true;
    SendPage(std::string(*reply.paging_state()));
    return false;
  }

  client::Connection& connection() override { return client_.connection(); }
  void UseStream(std::size_t stream) override { client_.UseStream(stream); }
  std::size_t stream_of_last_reply() const override { return stream_of_last_reply_; }

 private:
  static std::string_view Unpack(std::string_view compiled, std::vector<client::CqlValue>& values) {
    const std::string_view id = compiled.substr(1, compiled.front());
    values.clear();
    for (std::size_t at = 1 + id.size(); at < compiled.size(); at += sizeof(std::int32_t)) {
      values.emplace_back(compiled.substr(at, sizeof(std::int32_t)));
    }
    return id;
  }

  void SendPage(client::CqlValue paging_state) {
    client_.SendExecute(id_, {.values = values_,
                              .page_size = kPageSize,
                              .paging_state = paging_state,
                              .skip_metadata = true,
                              .consistency = terms_.consistency});
  }

  void WriteAll(std::int64_t count, const std::function<std::string(std::int64_t)>& make,
                std::int64_t batch_size = kLoadBatch) {
    for (std::int64_t first = 0; first < count; first += batch_size) {
      std::vector<std::string> compiled(std::min(batch_size, count - first));
      std::vector<std::vector<client::CqlValue>> values(compiled.size());
      std::vector<client::CqlBatchEntry> entries;
      for (std::size_t i = 0; i < compiled.size(); ++i) {
        compiled[i] = Compile(make(first + static_cast<std::int64_t>(i)));
        const std::string_view id = Unpack(compiled[i], values[i]);
        entries.push_back({id, values[i]});
      }
      client_.SendBatch(wide_column::BatchKind::kUnlogged, entries, wide_column::Consistency::kAll);
      client_.Receive().OrThrow();
    }
  }

  client::CqlClient client_;
  std::string keyspace_;
  Terms terms_;
  std::map<std::string, std::string> prepared_;
  std::string_view id_;
  std::vector<client::CqlValue> values_;
  std::size_t stream_of_last_reply_ = 0;
};

}  // namespace

std::vector<Family> CqlFamilies(std::int64_t records) {
  const std::int64_t tags = (records + kSharers - 1) / kSharers;
  // The value that is written differs from request to request, or a server could skip the write.
  const auto write = [&](const std::string& pattern) {
    return [=](Random& random) {
      const std::string request = WithAny(records, pattern)(random);
      return FillIn(request, std::to_string(random.Below(tags)), '$');
    };
  };

  return {
      {"row_read", WithAny(tags, "SELECT * FROM @.items WHERE k = <#> AND c = 0")},
      {"128_in_flight", WithAny(tags, "SELECT * FROM @.items WHERE k = <#> AND c = 0"), 1, 128},
      {"partition_as_json", WithAny(tags, "SELECT JSON * FROM @.items WHERE k = <#>")},
      {"secondary_index", WithAny(tags, "SELECT * FROM @.items WHERE tag = <#>")},
      {"attached_index_range",
       [=](Random& random) {
         const std::uint64_t low = random.Below(records);
         return fmt::format("SELECT * FROM @.items WHERE rank >= <{}> AND rank < <{}>", low,
                            low + kSharers);
       }},
      {"view_read", WithAny(tags, "SELECT * FROM @.teams WHERE team = <#>")},
      {"long_partition_slice",
       WithAny(records, "SELECT * FROM @.series WHERE k = 0 AND c >= <#> LIMIT 50")},
      {"reversed_slice", WithAny(records,
                                 "SELECT * FROM @.series WHERE k = 0 AND c <= <#> "
                                 "ORDER BY c DESC LIMIT 50")},
      {"hot_row", WithAny(1, "SELECT * FROM @.series WHERE k = 1 AND c = <#>")},
      {"tombstones", WithAny(1, "SELECT * FROM @.series WHERE k = 2 AND c >= <#>")},
      {"aggregate", WithAny(1, "SELECT count(*), avg(amount) FROM @.series WHERE k = <#>"), 2},
      {"filtering_scan",
       WithAny(997, "SELECT k, c FROM @.items WHERE amount = <#> ALLOW FILTERING"), 2},
      {"write_with_ttl", write("INSERT INTO @.notes (k, amount) VALUES (<#>, <$>) USING TTL 9999")},
      {"collection_update", write("UPDATE @.notes SET marks[1] = <$> WHERE k = <#>")},
      {"counter_update", write("UPDATE @.tallies SET n = n + 1 WHERE k = <#>")},
      {"conditional_update",
       write("UPDATE @.notes SET amount = <$> WHERE k = <#> IF amount != -1")},
      {"logged_batch", write("BEGIN BATCH UPDATE @.notes SET amount = <$> WHERE k = <#>; "
                             "UPDATE @.notes SET amount = <#> WHERE k = <$>; APPLY BATCH")},
      {"view_update", write("UPDATE @.people SET amount = <$> WHERE k = <#>")},
  };
}

std::unique_ptr<FamilyDriver> MakeCqlFamilyDriver(const client::Target& server,
                                                  const Terms& terms) {
  return std::make_unique<CqlFamilyDriver>(server, terms);
}

}  // namespace gemel::bench
