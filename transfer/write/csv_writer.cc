// Writes CSV that is safe to open in a spreadsheet, and that import reads back as it was.
//
// Text stays text in two ways. What could run as a formula gets an apostrophe in front. What could
// be taken for a number or a date gets quotes that it would not otherwise need, which other
// programs do not even notice.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "transfer/field_paths.h"
#include "transfer/read/column.h"
#include "transfer/read/csv_rows.h"
#include "transfer/write/json_text.h"
#include "transfer/write/writer.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::transfer {
namespace {

using wide_column::Quote;

void AppendText(std::string& out, std::string_view text, bool always_quotes) {
  if (NeedsApostrophe(text)) {
    out += Quote('\'' + std::string(text), '"');
  } else if (always_quotes || text.empty() || NeedsQuotes(text) || Trimmed(text) != text ||
             SpellsValue(text) || MeansTotal(text) || StartsNote(text)) {
    out += Quote(text, '"');
  } else {
    out += text;
  }
}

/// Whether the plain text of a value that is no string would be read back, and is no formula.
bool HasPlainCell(bson::Value value, std::string_view plain) {
  if (value.is_number()) return plain != "NaN" && !plain.ends_with("Infinity");
  return !plain.starts_with('+') && !plain.starts_with('-');
}

class CsvWriter final : public Writer {
 public:
  CsvWriter(CsvColumns columns, char separator)
      : columns_(std::move(columns.names)),
        spreads_documents_(columns.spreads_documents),
        separator_(separator) {
    for (std::size_t i = 0; i < columns_.size(); ++i) position_of_.emplace(columns_[i], i);
  }

  void Begin(std::string& out) override {
    if (columns_.empty()) return;
    row_.assign(columns_.begin(), columns_.end());
    AppendRow(out);
  }

  void Write(bson::Document record, std::string& out) override {
    row_.assign(columns_.size(), {});
    VisitFields(record, [&](const std::string& path, bson::Value value) {
      if (value.is_null()) return true;
      if (spreads_documents_ && CanSpread(path, value)) return false;
      bson::Value& cell = row_[position_of_.at(path)];
      if (!cell.missing()) throw BadRecord("two fields would share the column {}", Shown(path));
      cell = value;
      return true;
    });
    // Quotes keep it from being taken for a repeat of the header.
    const bool is_like_header = std::ranges::equal(row_, columns_, [](auto cell, const auto& name) {
      return cell.is_string() && cell.string() == name;
    });
    AppendRow(out, is_like_header);
  }

 private:
  void AppendRow(std::string& out, bool quotes_first = false) {
    for (const bson::Value& value : row_) {
      if (&value != row_.data()) out += separator_;
      if (!value.missing()) AppendCell(out, value, std::exchange(quotes_first, false));
    }
    out += '\n';
  }

  void AppendCell(std::string& out, bson::Value value, bool quotes_text) {
    cell_.clear();
    const bool is_plain = AppendPlain(cell_, value);
    if (value.is_string()) return AppendText(out, cell_, quotes_text);
    if (value.type() == bson::Type::kObjectId) {
      out.append("ObjectId(").append(cell_).append(")");
    } else if (is_plain && HasPlainCell(value, cell_)) {
      const bool is_midnight =
          value.type() == bson::Type::kDate && value.date() % wide_column::kMillisPerDay == 0;
      out += std::string_view(cell_).substr(0, is_midnight ? cell_.find('T') : cell_.size());
    } else {
      cell_.clear();
      AppendJson(cell_, value);
      out += NeedsQuotes(cell_) ? Quote(cell_, '"') : cell_;
    }
  }

  std::vector<std::string> columns_;
  bool spreads_documents_;
  char separator_;
  std::unordered_map<std::string, std::size_t> position_of_;
  std::vector<bson::Value> row_;
  std::string cell_;
};

}  // namespace

std::unique_ptr<Writer> MakeCsvWriter(CsvColumns columns, char separator) {
  return std::make_unique<CsvWriter>(std::move(columns), separator);
}

void CsvColumnFinder::Survey(bson::Document record) {
  VisitFields(record, [&](const std::string& path, bson::Value value) {
    if (CanSpread(path, value)) return false;
    Seen& seen = columns_.try_emplace(path, Seen{columns_.size()}).first->second;
    if (!value.is_null()) (value.is_string() ? seen.has_text : seen.has_other) = true;
    seen.has_decimal |= value.type() == bson::Type::kDecimal;
    return true;
  });
  if (columns_.size() > kMostColumns) {
    throw std::runtime_error(fmt::format(
        "there are more than {} different fields. Choose some with --fields, or export JSON.",
        kMostColumns));
  }
}

CsvColumns CsvColumnFinder::Finish(const Notify& notify) const {
  std::vector<std::string> names(columns_.size());
  for (const auto& [name, seen] : columns_) {
    names[seen.position] = name;
    if (seen.has_text && seen.has_other) {
      notify(fmt::format("{} holds both text and other values, which CSV cannot tell apart",
                         Shown(name)));
    } else if (seen.has_decimal) {
      notify(fmt::format("{} holds decimals. Import it with --type NAME=decimal to get them back",
                         Shown(name)));
    }
  }
  if (fields_.empty()) return {names};

  std::vector<std::string> ordered;
  for (const std::string& field : fields_) {
    // An array on the way to a field is one column, and so may stand for several fields.
    const auto belongs = [&](const std::string& name) {
      return IsWithin(name, field) || IsWithin(field, name);
    };
    if (std::ranges::none_of(names, belongs)) {
      ordered.push_back(field);
      notify(fmt::format("no record has the field {} of --fields", Shown(field)));
    }
    for (const std::string& name : names) {
      if (belongs(name) && std::ranges::count(ordered, name) == 0) ordered.push_back(name);
    }
  }
  return {ordered};
}

}  // namespace gemel::transfer
