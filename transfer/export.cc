#include "transfer/export.h"

#include <fstream>

#include "base/files.h"
#include "transfer/layers/table.h"
#include "transfer/read/json_values.h"
#include "transfer/write/output_file.h"
#include "transfer/write/writer.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::transfer {
namespace {

/// Keeps records on disk. CSV's header must come first, and only the last document completes it.
class RecordSpool {
 public:
  RecordSpool() { file_.exceptions(std::ios::failbit | std::ios::badbit); }

  void Add(bson::Document record) {
    file_.write(record.bytes().data(), std::ssize(record.bytes()));
    ++count_;
  }

  void Replay(const VisitRecord& visit) {
    file_.seekg(0);
    std::string record;
    for (std::size_t i = 0; i < count_; ++i) {
      record.resize(bson::kSizePrefix);
      file_.read(record.data(), bson::kSizePrefix);
      record.resize(LoadLittle<std::uint32_t>(record.data()));
      file_.read(&record[bson::kSizePrefix], std::ssize(record) - bson::kSizePrefix);
      visit(bson::Document(record));
    }
  }

 private:
  TemporaryFolder folder_;
  std::fstream file_{folder_.path() / "records",
                     std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary};
  std::size_t count_ = 0;
};

std::string ParseQuery(const std::string& json) try {
  JsonParser parser;
  const bson::Value filter = parser.Parse(json.empty() ? "{}" : json);
  if (!filter.is_document()) throw BadRecord("expected a JSON object");
  return std::string(filter.content());
} catch (const BadRecord& error) {
  throw std::runtime_error(fmt::format("--query: {}", error.what()));
}

Format ChooseFormat(const ExportOptions& options) {
  if (options.format) return *options.format;
  if (const std::optional<Format> named = FormatOfFile(options.path)) return *named;
  const std::string name = wide_column::ToLower(options.path);
  for (const char* extension :
       {".xlsx", ".xls", ".ods", ".parquet", ".bson", ".zip", ".bz2", ".xz", ".zst"}) {
    if (!name.ends_with(extension)) continue;
    throw std::runtime_error(
        fmt::format("cannot write {} files. Export .csv, .json or .xml, or with .gz", extension));
  }
  return options.separator ? Format::kCsv : Format::kJsonLines;
}

class Exporter {
 public:
  Exporter(const ExportOptions& options, const std::function<void(std::size_t)>& progress)
      : options_(options),
        progress_(progress),
        format_(ChooseFormat(options)),
        file_(options.path, options.overwrites) {}

  std::size_t FromCollection(const client::Target& target, const Notify& notify) {
    const std::string filter = ParseQuery(options_.query);
    const auto scan = [&](const VisitRecord& visit) {
      ScanCollection(target, options_.place, bson::Document(filter), options_.fields, visit);
    };
    if (!is_csv()) return WriteAll({}, scan);

    RecordSpool spool;
    CsvColumnFinder finder(options_.fields);
    std::size_t count = 0;
    scan([&](bson::Document record) {
      finder.Survey(record);
      spool.Add(record);
      Report(++count);
    });
    return WriteAll(finder.Finish(notify), [&](const VisitRecord& visit) { spool.Replay(visit); });
  }

  std::size_t FromTable(const client::Target& target) {
    if (!options_.query.empty()) throw std::runtime_error("--query is for collections only");
    client::CqlClient client = target.Cql();
    const std::optional<Table> table = FindTable(client, options_.place);
    if (!table) {
      throw std::runtime_error(fmt::format("there is no table {} in the keyspace {}",
                                           Shown(options_.place.name),
                                           Shown(options_.place.database)));
    }
    const std::vector<std::string> names = ChosenColumns(*table);
    return WriteAll({names, false}, [&](const VisitRecord& visit) {
      ScanTable(client, *table, names, options_.consistency, !is_csv(), visit);
    });
  }

 private:
  bool is_csv() const { return format_ == Format::kCsv || format_ == Format::kTsv; }

  std::vector<std::string> ChosenColumns(const Table& table) const {
    std::vector<std::string> names;
    const ColumnMatcher matcher(table);
    for (const std::string& field : options_.fields) {
      const std::optional<std::size_t> column = matcher.Find(field);
      if (!column) throw std::runtime_error("the table has no column " + Shown(field));
      names.push_back(table.columns[*column].name);
    }
    if (!names.empty()) return names;
    for (const TableColumn& column : table.columns) names.push_back(column.name);
    return names;
  }

  std::unique_ptr<Writer> MakeWriter(CsvColumns columns) const {
    if (format_ == Format::kXml) return MakeXmlWriter();
    if (!is_csv()) return MakeJsonWriter(format_, options_.json_form);
    return MakeCsvWriter(std::move(columns),
                         options_.separator.value_or(format_ == Format::kTsv ? '\t' : ','));
  }

  void Report(std::size_t count) const {
    constexpr std::size_t kRecordsPerReport = 100;
    if (count % kRecordsPerReport == 0) progress_(count);
  }

  template <class Scan>
  std::size_t WriteAll(CsvColumns columns, const Scan& scan) {
    constexpr std::size_t kBufferSize = std::size_t{256} << 10;
    const std::unique_ptr<Writer> writer = MakeWriter(std::move(columns));
    std::string text;
    std::size_t count = 0;
    writer->Begin(text);
    scan([&](bson::Document record) {
      Report(++count);
      try {
        writer->Write(record, text);
      } catch (const BadRecord& error) {
        throw std::runtime_error(fmt::format("cannot write record {}, which starts with {}: {}",
                                             count, Shown(bson::ToText(record.First().value)),
                                             error.what()));
      }
      if (text.size() < kBufferSize) return;
      file_.Write(text);
      text.clear();
    });
    writer->End(text);
    file_.Write(text);
    file_.Commit();
    return count;
  }

  const ExportOptions& options_;
  const std::function<void(std::size_t)>& progress_;
  Format format_;
  OutputFile file_;
};

}  // namespace

std::size_t Export(const client::Target& target, const ExportOptions& options, const Notify& notify,
                   const std::function<void(std::size_t)>& progress) {
  Exporter exporter(options, progress);
  return target.protocol == Protocol::kMongodb ? exporter.FromCollection(target, notify)
                                               : exporter.FromTable(target);
}

}  // namespace gemel::transfer
