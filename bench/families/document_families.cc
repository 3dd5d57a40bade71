// Each value of `tag`, and each of the three `labels` and `words` of a document, is shared by about
// ten documents at any size, and places are spread at a fixed density. So a larger collection makes
// the indexes deeper and not the answers longer.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "bench/families/family.h"
#include "bench/families/stored_files.h"
#include "bench/records/driver.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"

namespace gemel::bench {
namespace {

constexpr std::int64_t kSharers = 10;
constexpr std::int64_t kGroups = 100;
constexpr std::int64_t kLoadBatch = 1000;
constexpr double kDegreesBetweenPlaces = 0.01;

constexpr std::array<std::string_view, 5> kWritingCommands{"insert", "update", "delete",
                                                           "createIndexes", "dropIndexes"};

// Stored files are numbered from zero, the small ones first. Uploads have negative ids.
constexpr std::int64_t kSmallFiles = 100;
constexpr std::int64_t kSmallFileSize = 10 << 10;
constexpr std::int64_t kLargeFileSize = 16 << 20;

std::string Word(std::uint64_t number) {
  std::string word = "w";
  for (; number > 0; number /= 10) word += "bcdfghjkmn"[number % 10];
  return word;
}

std::string AnyPlace(std::int64_t records, Random& random) {
  const double side = std::sqrt(static_cast<double>(records)) * kDegreesBetweenPlaces;
  const double longitude = side * random.Fraction();
  return fmt::format("[{:.6f}, {:.6f}]", longitude, side * random.Fraction());
}

std::string MakeItem(std::int64_t id, std::int64_t records, Random& random) {
  const std::int64_t label = id / kSharers;
  const std::int64_t labels = records / kSharers + 1;
  const std::uint64_t price = random.Below(1'000'000'000);
  return fmt::format(
      R"({{_id: {}, group: {}, tag: {}, amount: {}, price: {}.5, labels: [{}, {}, {}], )"
      R"(words: "{} {} {}", place: {{type: "Point", coordinates: {}}}, hits: 0, note: "{:n>100}"}})",
      id, id % kGroups, label, id % 997, price, label, labels + id % labels,
      2 * labels + id * 7 % labels, Word(label), Word(labels + id % labels),
      Word(2 * labels + id * 7 % labels), AnyPlace(records, random), id);
}

class DocumentFamilyDriver final : public FamilyDriver {
 public:
  DocumentFamilyDriver(const client::Target& server, const Terms& terms)
      : client_(server.Mongo()), database_(server.database), terms_(terms) {}

  void Load(std::int64_t records, Random& random) override {
    for (const char* name : {"items", "groups", "fs.files", "fs.chunks"}) {
      RunAll(terms_.CreateCollection(name));
    }
    Insert("items", records, [&](std::int64_t id) { return MakeItem(id, records, random); });
    Insert("groups", kGroups, [](auto id) { return fmt::format("{{_id: {0}, code: {0}}}", id); });
    Run(R"({createIndexes: "items", indexes: [{name: "tag", key: {tag: 1}},
            {name: "ranking", key: {group: 1, price: -1}}, {name: "labels", key: {labels: 1}},
            {name: "words", key: {words: "text"}}, {name: "place", key: {place: "2dsphere"}}]})");
    RunAll(CommandsToIndexFiles());
    for (std::int64_t id = 0; id <= kSmallFiles; ++id) {
      RunAll(CommandsToUpload(id, id < kSmallFiles ? kSmallFileSize : kLargeFileSize));
    }
  }

  void ConfirmIndexUse(std::string_view compiled) override {
    const bson::Document command(compiled);
    client_.SetSession({});
    if (command.First().name == "find") RequireIndexedPlan(client_, database_, command);
  }

  client::Connection& connection() override { return client_.connection(); }

  // Commands that are joined by a semicolon run one after another, as one operation.
  std::string Compile(const std::string& request) override {
    const std::size_t end = request.find(';');
    if (end == std::string::npos) return bson::FromText(request);
    return bson::FromText(request.substr(0, end)) + Compile(request.substr(end + 1));
  }

  void Send(std::string_view compiled) override {
    // {upload: size} stands for the commands that store a file and delete it again.
    if (const bson::Field first = bson::Document(compiled).First(); first.name == "upload") {
      if (upload_.empty()) {
        upload_ =
            CommandsToUpload(upload_id_, first.value.integer()) + CommandsToDelete(upload_id_);
      }
      compiled = upload_;
    }
    const bson::Document command(compiled);
    later_commands_ = compiled.substr(command.bytes().size());
    const bool writes = std::ranges::count(kWritingCommands, command.First().name) > 0;
    client_.SetSession(writes ? bson::Document(write_concern_) : bson::Document());
    client_.Send(database_, command);
  }

  bool Receive(std::int64_t& results) override {
    const bson::Document reply = client_.Receive();
    client::MongoClient::RequireSuccess(reply);
    if (!reply.Get("cursor").missing()) {
      results += static_cast<std::int64_t>(client::MongoClient::BatchOf(reply).CountFields());
      if (client_.SendGetMore(reply)) return false;
    } else if (const bson::Value reduced = reply.Get("results"); reduced.is_array()) {
      results += static_cast<std::int64_t>(reduced.document().CountFields());
    } else {
      results += reply.Get("n").ExactInteger().value_or(1);
    }
    if (later_commands_.empty()) return true;
    Send(later_commands_);
    return false;
  }

 private:
  void Run(const std::string& command) { RunAll(bson::FromText(command)); }

  void RunAll(std::string_view commands) {
    Send(commands);
    for (std::int64_t results = 0; !Receive(results);) {
    }
  }

  void Insert(std::string_view collection, std::int64_t count,
              const std::function<std::string(std::int64_t)>& make) {
    for (std::int64_t first = 0; first < count; first += kLoadBatch) {
      std::string documents = make(first);
      for (std::int64_t id = first + 1; id < std::min(first + kLoadBatch, count); ++id) {
        documents += ", " + make(id);
      }
      Run(fmt::format(R"({{insert: "{}", documents: [{}]}})", collection, documents));
    }
  }

  // No other connection has the same.
  std::int64_t upload_id_ = -1 - static_cast<std::int64_t>(SystemRandom().Below(INT64_MAX));
  std::string upload_;
  client::MongoClient client_;
  std::string database_;
  Terms terms_;
  std::string write_concern_ = terms_.WriteConcern();
  std::string_view later_commands_;
};

std::vector<Family> FileAndScriptFamilies(std::int64_t tags) {
  const std::string download = R"({find: "fs.files", filter: {_id: #}};
                                  {find: "fs.chunks", filter: {files_id: #}, sort: {n: 1}})";
  const auto upload = [](std::int64_t size) {
    return WithAny(1, fmt::format("{{upload: {}}}", size));
  };
  const auto map_reduce = [](std::int64_t bound, const std::string& query) {
    return WithAny(bound, R"({mapReduce: "items", out: {inline: 1}, query: )" + query +
                              R"(,
        map: "function() { emit(this.group, {n: 1, total: this.amount}) }",
        reduce: "function(key, parts) { return {n: Array.sum(parts.map(part => part.n)), )"
                              R"(total: Array.sum(parts.map(part => part.total))} }"})");
  };
  return {
      {"gridfs_put_small", upload(kSmallFileSize)},
      {"gridfs_put_large", upload(kLargeFileSize), 2},
      {"gridfs_get_small", WithAny(kSmallFiles, download)},
      {"gridfs_get_large", WithAny(1, FillIn(download, std::to_string(kSmallFiles))), 2},
      {"map_reduce_ten", map_reduce(tags, "{tag: #}"), 2},
      {"map_reduce_all", map_reduce(1, "{}"), 2},
      {"where", WithAny(50, R"({count: "items", query: {$where: "this.amount >= #"}})"), 2},
  };
}

}  // namespace

std::vector<Family> DocumentFamilies(std::int64_t records) {
  const auto find = [&](std::int64_t bound, const std::string& fields) {
    return WithAny(bound, R"({find: "items", )" + fields + "}");
  };
  const auto update = [&](std::int64_t bound, const std::string& fields) {
    return WithAny(bound, R"({update: "items", updates: [{)" + fields + "}]}");
  };
  const auto aggregate = [&](std::int64_t bound, const std::string& stages) {
    return WithAny(bound, R"({aggregate: "items", cursor: {}, pipeline: [)" + stages + "]}");
  };
  const std::int64_t tags = (records + kSharers - 1) / kSharers;
  const auto search = [=](Random& random) {
    return FillIn(R"({find: "items", filter: {$text: {$search: "#"}}})", Word(random.Below(tags)));
  };
  const auto near = [=](Random& random) {
    return FillIn(R"({find: "items", limit: 10,
                      filter: {place: {$near: {$geometry: {type: "Point", coordinates: #}}}}})",
                  AnyPlace(records, random));
  };
  const auto within = [=](Random& random) {
    return FillIn(R"({find: "items", filter: {place: {$geoWithin: {$centerSphere: [#, 0.0006]}}}})",
                  AnyPlace(records, random));
  };

  std::vector<Family> families{
      {"indexed_read", find(tags, "filter: {tag: #}")},
      {"sorted_read", find(kGroups, "filter: {group: #}, sort: {price: -1}, limit: 10")},
      {"multikey_read", find(tags, "filter: {labels: #}")},
      {"text_search", search},
      {"geo_near", near},
      {"geo_within", within},
      {"update_one", update(records, "q: {_id: #}, u: {$inc: {hits: 1}}")},
      {"update_ten", update(tags, "q: {tag: #}, u: {$inc: {hits: 1}}, multi: true")},
      {"scan", find(997, "filter: {amount: #, hits: {$gte: 0}}"), 2},
      {"group", aggregate(50, R"({$match: {amount: {$gte: #}}},
          {$group: {_id: "$group", total: {$sum: "$amount"}, mean: {$avg: "$price"}}})"),
       2},
      {"lookup_by_index", aggregate(tags, R"({$match: {tag: #}},
          {$lookup: {from: "groups", localField: "group", foreignField: "_id", as: "owner"}})")},
      {"lookup_all", aggregate(1, R"({$lookup: {from: "groups", localField: "group",
          foreignField: "code", as: "owner"}}, {$group: {_id: "$owner.code", n: {$sum: 1}}})"),
       2},
      {"sort_top",
       aggregate(50, "{$match: {amount: {$gte: #}}}, {$sort: {price: 1}}, {$limit: 10}"), 2},
      {"sort_all", aggregate(1, R"({$project: {price: 1}}, {$sort: {price: 1}},
          {$group: {_id: null, dearest: {$last: "$price"}}})"),
       2},
      {"window", aggregate(1, R"({$setWindowFields: {partitionBy: "$amount", sortBy: {price: 1},
          output: {moving: {$avg: "$price", window: {documents: [-5, 0]}}}}},
          {$group: {_id: null, top: {$max: "$moving"}}})"),
       2},
      {"index_build",
       WithAny(1, R"({createIndexes: "items", indexes: [{name: "p", key: {price: 1}}]};
          {dropIndexes: "items", index: "p"})"),
       1},
  };
  std::ranges::move(FileAndScriptFamilies(tags), std::back_inserter(families));
  return families;
}

std::unique_ptr<FamilyDriver> MakeDocumentFamilyDriver(const client::Target& server,
                                                       const Terms& terms) {
  return std::make_unique<DocumentFamilyDriver>(server, terms);
}

}  // namespace gemel::bench
