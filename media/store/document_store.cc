// A description is one document, with its summary in front of its XML (mpeg7/shredding.h):
//
//   descriptions  {_id: "hut.x3d", types: ["Box"], instances: [2], volume: 16.0, colours: [48],
//                  histogram: [{bin: 48, weight: 10000}], spread: [...], file: ObjectId(...),
//                  xml: {Mpeg7: {...}}}
//
// `types`, `colours` and `volume` are indexed. The original is in GridFS, as any driver reads it.
// It is written first and its predecessor is removed last, so a load that is cut off breaks
// nothing.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"
#include "media/mpeg7/shredding.h"
#include "media/store/store.h"

namespace gemel::media {
namespace {

namespace bson = document::bson;
using bson::Builder;
using bson::Document;
using bson::Value;

constexpr std::string_view kDescriptions = "descriptions";
constexpr std::string_view kFiles = "fs.files";
constexpr std::string_view kChunks = "fs.chunks";

constexpr std::array kIndexCommands{
    R"({createIndexes: "descriptions", indexes: [
        {name: "types_1", key: {types: 1}},
        {name: "colours_1_volume_1", key: {colours: 1, volume: 1}},
        {name: "volume_1", key: {volume: 1}}]})",
    R"({createIndexes: "fs.files", indexes: [
        {name: "filename_1_uploadDate_1", key: {filename: 1, uploadDate: 1}}]})",
    R"({createIndexes: "fs.chunks", indexes: [
        {name: "files_id_1_n_1", key: {files_id: 1, n: 1}, unique: true}]})",
};

constexpr std::string_view kPipeline = R"({aggregate: "descriptions", cursor: {}, pipeline: [
    {$unwind: "$histogram"},
    {$group: {_id: "$histogram.bin", scenes: {$sum: 1}, weight: {$sum: "$histogram.weight"}}}]})";

constexpr std::string_view kMap = R"(function () {
  for (const {bin, weight} of this.histogram) emit(bin, {scenes: 1, weight});
})";
constexpr std::string_view kReduce = R"(function (bin, parts) {
  const total = {scenes: 0, weight: 0};
  for (const part of parts) {
    total.scenes += part.scenes;
    total.weight += part.weight;
  }
  return total;
})";

Value IdOf(std::string_view bytes) { return {bson::Type::kObjectId, bytes}; }

// Anyone may have written to the collection, so what is read back is not trusted.

Document DocumentIn(Value value) {
  return value.is_document() || value.is_array() ? value.document() : Document();
}

bson::Elements ElementsOf(Value value) { return bson::Elements(DocumentIn(value)); }

std::int64_t IntegerIn(Value value) { return value.is_number() ? value.ToInt64() : 0; }

void AddSummary(const Summary& summary, Builder& fields) {
  const auto add_array = [&](std::string_view name, const auto& values) {
    Builder array = fields.OpenArray(name);
    for (const auto& value : values) array.Push(value);
  };
  add_array("types", std::views::keys(summary.shapes));
  add_array("instances", std::views::values(summary.shapes));
  if (summary.volume) fields.Add("volume", *summary.volume);
  add_array("colours", std::views::keys(summary.histogram));
  add_array("spread", summary.spread);
  Builder histogram = fields.OpenArray("histogram");
  for (const auto& [bin, weight] : summary.histogram) {
    histogram.PushDocument().Add("bin", bin).Add("weight", weight);
  }
}

Summary SummaryIn(Document found) {
  Summary summary;
  auto count = ElementsOf(found.Get("instances")).begin();
  for (const Value type : ElementsOf(found.Get("types"))) {
    if (count == std::default_sentinel) break;
    summary.shapes[std::string(type.content())] = IntegerIn(*count);
    ++count;
  }
  if (const Value volume = found.Get("volume"); volume.is_number())
    summary.volume = volume.ToDouble();
  for (const Value part : ElementsOf(found.Get("histogram"))) {
    summary.histogram[static_cast<Bin>(IntegerIn(DocumentIn(part).Get("bin")))] =
        static_cast<std::int32_t>(IntegerIn(DocumentIn(part).Get("weight")));
  }
  std::size_t i = 0;
  for (const Value figure : ElementsOf(found.Get("spread"))) {
    if (i < summary.spread.size() && figure.is_number()) summary.spread[i++] = figure.ToDouble();
  }
  return summary;
}

void AddFilter(const Filter& filter, Builder&& query) {
  const auto require_all = [&](std::string_view field, const auto& values) {
    if (values.size() == 1) query.Add(field, values.front());
    if (values.size() <= 1) return;
    Builder condition = query.OpenDocument(field);
    Builder all = condition.OpenArray("$all");
    for (const auto& value : values) all.Push(value);
  };
  require_all("types", filter.shapes);
  require_all("colours", filter.colours);
  if (!filter.least_volume && !filter.most_volume) return;
  Builder range = query.OpenDocument("volume");
  if (filter.least_volume) range.Add("$gte", *filter.least_volume);
  if (filter.most_volume) range.Add("$lte", *filter.most_volume);
}

void VisitStrings(Document tree, const auto& visit) {
  for (const bson::Field& field : tree) {
    if (field.value.is_string()) {
      visit(field.value.string());
    } else if (field.value.is_document() || (field.value.is_array() && field.name != kOrderField)) {
      VisitStrings(field.value.document(), visit);
    }
  }
}

struct CommandBytes {
  std::string bytes;
};

/// A builder with bytes of its own.
class Command : private CommandBytes, public Builder {
 public:
  Command(std::string_view name, std::string_view collection) : Builder(bytes) {
    Add(name, collection);
  }
};

class DocumentStore final : public Store {
 public:
  DocumentStore(client::MongoClient client, StoreOptions options)
      : client_(std::move(client)), options_(std::move(options)) {}

  void Create() override {
    for (const std::string_view collection : {kDescriptions, kFiles, kChunks}) {
      if (!options_.terms.create_collection) break;
      const std::string command = options_.terms.create_collection(collection);
      Run(Document(command));
    }
    for (const std::string_view command : kIndexCommands) RunText(command);
  }

  bool Exists() override {
    return !client::MongoClient::BatchOf(
                RunText(R"({listCollections: 1, nameOnly: true, filter: {name: "descriptions"}})"))
                .empty();
  }

  std::size_t Put(std::span<const Entry> entries) override {
    const std::vector<bson::OwnedValue> old_files = FilesOf(entries);
    std::vector<std::string> ids;
    for (const Entry& entry : entries) {
      ids.push_back(options_.random.Bytes(bson::kObjectIdSize));
      QueueChunks(entry, IdOf(ids.back()));
    }
    Flush();
    for (std::size_t i = 0; i < entries.size(); ++i) QueueFile(entries[i], IdOf(ids[i]));
    Flush();
    for (std::size_t i = 0; i < entries.size(); ++i) QueueDescription(entries[i], IdOf(ids[i]));
    Flush();
    for (const auto& [collection, key] :
         {std::pair(kFiles, "_id"), std::pair(kChunks, "files_id")}) {
      for (const bson::OwnedValue& file : old_files) {
        std::string bytes;
        Builder deletion(bytes);
        deletion.Add("limit", 0).OpenDocument("q").Add(key, file.get());
        Queue({"delete", collection, "deletes"}, deletion.Finish());
      }
      Flush();
    }
    return old_files.size();
  }

  std::optional<std::string> Xml(const std::string& name) override {
    SendFetch(name);
    const Value tree = ReceiveOne().Get("xml");
    if (!tree.is_document()) return std::nullopt;
    pugi::xml_document xml;
    AddFromFields(tree.document(), xml);
    return PrintXml(xml);
  }

  std::optional<std::string> Original(const std::string& name) override {
    SendFetch(name);
    const bson::OwnedValue id(ReceiveOne().Get("file"));
    if (id.get().missing()) return std::nullopt;
    SendFindOne(kFiles, id.get());
    const Value length = ReceiveOne().Get("length");
    const std::int64_t size = length.is_number() ? length.ToInt64() : -1;

    Command find("find", kChunks);
    find.OpenDocument("filter").Add("files_id", id.get());
    find.OpenDocument("sort").Add("n", 1);
    std::string bytes;
    Drain(find, [&](Document chunk) {
      const Value data = chunk.Get("data");
      if (data.type() == bson::Type::kBinary) bytes += data.binary().data;
    });
    if (std::ssize(bytes) != size) throw Refusal("chunks of its stored original are missing");
    return bytes;
  }

  void Search(const Filter& filter, Indexes indexes, const SummaryVisitor& visit) override {
    Command find("find", kDescriptions);
    AddFilter(filter, find.OpenDocument("filter"));
    find.OpenDocument("projection").Add("xml", 0);
    if (indexes == Indexes::kAvoided) find.OpenDocument("hint").Add("$natural", 1);
    Drain(find, [&](Document found) { visit(found.Get("_id").content(), SummaryIn(found)); });
  }

  Totals SumHistograms(Aggregation aggregation) override {
    Totals totals;
    const auto add = [&](Value bin, Document sums) {
      totals[static_cast<Bin>(IntegerIn(bin))] = {IntegerIn(sums.Get("scenes")),
                                                  IntegerIn(sums.Get("weight"))};
    };
    if (aggregation == Aggregation::kPipeline) {
      client_.Drain(RunText(kPipeline), [&](Document group) { add(group.Get("_id"), group); });
      return totals;
    }
    Command command("mapReduce", kDescriptions);
    command.Add("map", Value(bson::Type::kCode, kMap))
        .Add("reduce", Value(bson::Type::kCode, kReduce));
    command.OpenDocument("out").Add("inline", 1);
    for (const Value result : ElementsOf(Run(command.Finish()).Get("results"))) {
      add(DocumentIn(result).Get("_id"), DocumentIn(DocumentIn(result).Get("value")));
    }
    return totals;
  }

  Tally ReadField(const std::string& path) override {
    std::string dotted = "xml" + path;
    std::ranges::replace(dotted, '/', '.');
    Command find("find", kDescriptions);
    find.OpenDocument("projection").Add("_id", 0).Add(dotted, 1);
    Tally tally;
    Drain(find, [&](Document found) {
      VisitStrings(found, [&](std::string_view value) { ++tally[std::string(value)]; });
    });
    return tally;
  }

  void SendFetch(const std::string& name) override { SendFindOne(kDescriptions, name); }

  std::int64_t ReceiveFetch() override {
    std::int64_t size = 0;
    VisitStrings(DocumentIn(ReceiveOne().Get("xml")),
                 [&](std::string_view value) { size += std::ssize(value); });
    return size;
  }

  void SendDescriptor(const std::string& name, const std::string& root_name,
                      pugi::xml_node descriptor) override {
    Command command("update", kDescriptions);
    {
      Builder updates = command.OpenArray("updates");
      Builder update = updates.PushDocument();
      update.OpenDocument("q").Add("_id", name);
      Builder change = update.OpenDocument("u");
      Builder set = change.OpenDocument("$set");
      Builder fields = set.OpenDocument(fmt::format("xml.{}.{}", root_name, descriptor.name()));
      AddAsFields(descriptor, fields);
    }
    client_.Send(options_.database, FinishWrite(command));
  }

  void ReceiveAcknowledgement() override { client::MongoClient::RequireSuccess(client_.Receive()); }

 private:
  struct WriteKind {
    std::string_view command;
    std::string_view collection;
    std::string_view list;
  };

  Document Run(Document command) { return client_.Run(options_.database, command); }

  Document RunText(std::string_view command) {
    const std::string bytes = bson::FromText(command);
    return Run(Document(bytes));
  }

  Document FinishWrite(Builder& command) const {
    const std::string& concern = options_.terms.write_concern;
    return command.AddFieldsOf(concern.empty() ? Document() : Document(concern)).Finish();
  }

  /// Asks for each batch before it reads the one before, so that the server need not wait.
  void Drain(Builder& find, const std::function<void(Document)>& visit) {
    constexpr std::int64_t kBatchSize = 1000;
    client_.Send(options_.database, find.Add("batchSize", kBatchSize).Finish());
    std::string reply;
    for (bool has_more = true; has_more;) {
      reply = client_.Receive().bytes();
      client::MongoClient::RequireSuccess(Document(reply));
      has_more = client_.SendGetMore(Document(reply), kBatchSize);
      for (const Value found : bson::Elements(client::MongoClient::BatchOf(Document(reply)))) {
        visit(DocumentIn(found));
      }
    }
  }

  void SendFindOne(std::string_view collection, Value id) {
    Command find("find", collection);
    find.OpenDocument("filter").Add("_id", id);
    client_.Send(options_.database, find.Finish());
  }

  /// Empty if nothing was found.
  Document ReceiveOne() {
    const Document reply = client_.Receive();
    client::MongoClient::RequireSuccess(reply);
    return DocumentIn(client::MongoClient::BatchOf(reply).First().value);
  }

  std::vector<bson::OwnedValue> FilesOf(std::span<const Entry> entries) {
    Command find("find", kDescriptions);
    find.OpenDocument("projection").Add("file", 1);
    {
      Builder filter = find.OpenDocument("filter");
      Builder id = filter.OpenDocument("_id");
      Builder names = id.OpenArray("$in");
      for (const Entry& entry : entries) names.Push(entry.name);
    }
    std::vector<bson::OwnedValue> files;
    Drain(find, [&](Document found) {
      if (found.Get("file").type() == bson::Type::kObjectId) files.emplace_back(found.Get("file"));
    });
    return files;
  }

  void QueueChunks(const Entry& entry, Value id) {
    for (std::size_t start = 0; start < entry.original.size(); start += kChunkBytes) {
      bson::Arena arena;
      std::string bytes;
      Builder chunk(bytes);
      chunk.Add("files_id", id).Add("n", static_cast<std::int32_t>(start / kChunkBytes));
      chunk.Add("data",
                arena.MakeBinary({0, std::string_view(entry.original).substr(start, kChunkBytes)}));
      Queue({"insert", kChunks, "documents"}, chunk.Finish());
    }
  }

  void QueueFile(const Entry& entry, Value id) {
    const auto now = std::chrono::floor<std::chrono::milliseconds>(options_.clock.Now());
    std::string bytes;
    Builder file(bytes);
    file.Add("_id", id).Add("filename", entry.name).Add("length", std::ssize(entry.original));
    file.Add("chunkSize", static_cast<std::int32_t>(kChunkBytes));
    file.Add("uploadDate", Value::Date(now.time_since_epoch().count()));
    Queue({"insert", kFiles, "documents"}, file.Finish());
  }

  void QueueDescription(const Entry& entry, Value file) {
    const XmlFile xml(entry.xml);
    std::string bytes;
    Builder update(bytes);
    update.Add("upsert", true).OpenDocument("q").Add("_id", entry.name);
    {
      Builder description = update.OpenDocument("u");
      AddSummary(SummaryOf(xml.root()), description);
      Builder tree = description.Add("file", file).OpenDocument("xml");
      AddAsFields(xml.document(), tree);
    }
    Queue({"update", kDescriptions, "updates"}, update.Finish());
  }

  /// Writes of one kind are gathered into commands, until Flush.
  void Queue(const WriteKind& kind, Document write) {
    constexpr std::size_t kBytesPerCommand = 4 << 20;
    if (queued_bytes_ + write.bytes().size() > kBytesPerCommand) Flush();
    queued_kind_ = kind;
    queued_bytes_ += queued_.emplace_back(write.bytes()).size();
  }

  void Flush() {
    if (queued_.empty()) return;
    Command command(queued_kind_.command, queued_kind_.collection);
    {
      Builder writes = command.OpenArray(queued_kind_.list);
      for (const std::string& write : queued_) writes.Push(Document(write));
    }
    queued_.clear();
    queued_bytes_ = 0;
    Run(FinishWrite(command));
  }

  client::MongoClient client_;
  StoreOptions options_;
  WriteKind queued_kind_;
  std::vector<std::string> queued_;
  std::size_t queued_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Store> OpenDocumentStore(client::MongoClient client, const StoreOptions& options) {
  return std::make_unique<DocumentStore>(std::move(client), options);
}

}  // namespace gemel::media
