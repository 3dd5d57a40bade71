#include "transfer/import.h"

#include <algorithm>
#include <list>
#include <set>

#include "document_layer/bson/builder.h"
#include "transfer/field_paths.h"
#include "transfer/layers/cql_values.h"
#include "transfer/layers/table_designer.h"
#include "transfer/read/record_file.h"
#include "wide_column_layer/types/numbers.h"

namespace gemel::transfer {
namespace {

namespace cql = wide_column;

/// How to read the cells of a CSV or XML file for a column of this type.
CellType CellTypeFor(const cql::Type& type) {
  if (type.kind == cql::TypeKind::kTimestamp || type.kind == cql::TypeKind::kDate) {
    return CellType::kDate;
  }
  if (type.kind == cql::TypeKind::kBoolean) return CellType::kBool;
  return cql::IsNumeric(type.kind) ? CellType::kNumeral : CellType::kText;
}

class Importer {
 public:
  Importer(const ImportOptions& options, const ImportListener& listener, ImportResult& result)
      : options_(options), listener_(listener), result_(result), read_(options.read) {
    read_.type_of = [this](const std::string& name) { return TypeOf(name); };
    for (const std::string& path : options.paths) {
      for (const std::string& name : FilesAt(path, listener.notify)) {
        files_.emplace_back(name, read_, listener.notify,
                            [this](double share) { listener_.progress(current_file_, share); });
      }
    }
    if (files_.empty()) throw std::runtime_error("there is no JSON, CSV or XML file to import");
  }

  void IntoCollection(const client::Target& target) {
    if (!options_.key.empty()) {
      throw std::runtime_error("--key is for tables. The key of a document is its _id.");
    }
    Load(*MakeCollectionLoader(target, options_.place, Context()));
  }

  void IntoTable(const client::Target& target, const Clock& clock, Random& random) {
    client::CqlClient client = target.Cql();
    read_.nests_columns = false;
    table_ = FindTable(client, options_.place);
    if (table_) {
      ReadAsTableNeeds();
    } else {
      const TableDesigner designer = SurveyFiles();
      if (designer.record_count() > 0) {
        const Table design = designer.Design(options_.place, options_.key, listener_.notify);
        table_ = CreateTable(client, design, listener_.notify);
      }
    }
    if (table_) {
      Load(*MakeTableLoader(client, *table_, {options_.consistency, clock, random}, Context()));
    } else {
      ReadFiles(true,
                [](bson::Document, const Origin&) { throw BadRecord("the file has changed"); });
    }
  }

 private:
  LoadContext Context() {
    return {options_.on_duplicate, result_,
            [this](const Origin& origin, std::string_view cause) { Refuse(origin, cause); }};
  }

  void Refuse(const Origin& origin, std::string_view cause) {
    ++result_.rejected;
    listener_.complain(fmt::format("{}: line {}: {}", origin.file, origin.line, cause));
  }

  void ReadAsTableNeeds() {
    if (!options_.key.empty()) {
      listener_.notify(fmt::format("the table exists, so its key stays ({})",
                                   table_->NamesOf(0, table_->key_size)));
    }
    matcher_.emplace(*table_);
    read_.prefers_decimals = std::ranges::any_of(
        table_->columns, [](const TableColumn& column) { return HoldsDecimals(*column.type); });
  }

  std::optional<CellType> TypeOf(const std::string& name) {
    if (const auto given = options_.types.find(name); given != options_.types.end()) {
      used_types_.insert(name);
      return given->second;
    }
    // What is left out must not stop the file by being ambiguous.
    if (!IsChosen(name)) return CellType::kText;
    const std::optional<std::size_t> column = matcher_ ? matcher_->Find(name) : std::nullopt;
    return column ? std::optional(CellTypeFor(*table_->columns[*column].type)) : std::nullopt;
  }

  bool IsChosen(std::string_view path) const {
    const auto holds_path = [&](const std::string& field) { return IsWithin(path, field); };
    return options_.fields.empty() || std::ranges::any_of(options_.fields, holds_path);
  }

  void AddChosen(bson::Document document, const std::string& prefix, bson::Builder& chosen) {
    for (const bson::Field& field : document) {
      const std::string path = prefix + std::string(field.name);
      const auto is_inside = [&](const std::string& wish) { return IsWithin(wish, path); };
      if (IsChosen(path)) {
        chosen.Add(field);
        std::erase_if(unmet_fields_, [&](const auto& wish) { return IsWithin(path, wish); });
        std::erase_if(unmet_fields_, is_inside);
        has_chosen_ = true;
      } else if (field.value.is_document() && std::ranges::any_of(options_.fields, is_inside)) {
        bson::Builder inner = chosen.OpenDocument(field.name);
        AddChosen(field.value.document(), path + '.', inner);
      } else if (field.value.is_array() && std::ranges::any_of(options_.fields, is_inside)) {
        throw BadRecord("--fields cannot choose inside the array {}", Shown(path));
      }
    }
  }

  bson::Document Chosen(bson::Document record) {
    if (options_.fields.empty()) return record;
    chosen_.clear();
    has_chosen_ = false;
    bson::Builder fields(chosen_);
    AddChosen(record, {}, fields);
    if (!has_chosen_) throw BadRecord("it has none of the fields of --fields");
    return fields.Finish();
  }

  /// A mistyped name must not leave a column to be read as something else.
  void RequireTypedColumns() const {
    for (const auto& [name, type] : options_.types) {
      if (used_types_.contains(name)) continue;
      throw BadFile(fmt::format("--type names {}, which is no CSV or XML column", Shown(name)));
    }
  }

  /// Bad records are reported in the last pass only, and a bad file is not read again.
  template <class Take>
  void ReadFiles(bool is_last_pass, const Take& take) {
    for (auto file = files_.begin(); file != files_.end();) {
      current_file_ = file->name();
      const std::string_view name = *names_.insert(current_file_).first;
      const auto take_chosen = [&](bson::Document record, std::size_t line) {
        if (used_types_.size() < options_.types.size()) RequireTypedColumns();
        take(Chosen(record), Origin{name, line});
      };
      const auto reject = [&](std::size_t line, std::string_view cause) {
        if (is_last_pass) Refuse({name, line}, cause);
      };
      try {
        file->Read({take_chosen, reject}, is_last_pass);
        ++file;
      } catch (const BadFile& error) {
        ++result_.broken_files;
        listener_.complain(fmt::format("{}: {}", name, error.what()));
        file = files_.erase(file);
      }
    }
  }

  TableDesigner SurveyFiles() {
    TableDesigner designer;
    ReadFiles(false, [&](bson::Document record, const Origin&) { designer.Survey(record); });
    return designer;
  }

  void Load(Loader& loader) {
    ReadFiles(true,
              [&](bson::Document record, const Origin& origin) { loader.Add(record, origin); });
    loader.Finish();
    for (const std::string& field : unmet_fields_) {
      listener_.notify(fmt::format("no record has the field {} of --fields", Shown(field)));
    }
  }

  const ImportOptions& options_;
  const ImportListener& listener_;
  ImportResult& result_;
  ReadOptions read_;
  std::list<RecordFile> files_;
  std::set<std::string> names_;  // An Origin points here, and may outlive its file.
  std::string current_file_;
  std::set<std::string> used_types_;
  std::optional<Table> table_;
  std::optional<ColumnMatcher> matcher_;  // Of a table that was there before.
  std::string chosen_;
  bool has_chosen_ = false;
  std::vector<std::string> unmet_fields_ = options_.fields;
};

}  // namespace

void Import(const client::Target& target, const ImportOptions& options,
            const ImportListener& listener, const Clock& clock, Random& random,
            ImportResult& result) {
  Importer importer(options, listener, result);
  if (target.protocol == Protocol::kMongodb) {
    importer.IntoCollection(target);
  } else {
    importer.IntoTable(target, clock, random);
  }
}

}  // namespace gemel::transfer
