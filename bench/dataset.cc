#include "bench/dataset.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "document_layer/bson/builder.h"

namespace gemel::bench {
namespace {

// With the key and the blob, a row's values then fit the client's 64-bit mask of unset values.
constexpr std::size_t kMostColumns = 60;
// A bucket of these cannot overflow a bigint, which would wrap in one model and widen in the other.
constexpr double kLargestSummand = 1e15;

bool IsReserved(std::string_view name) {
  return name == "_id" || name == "bucket" || name == "revision" || name.starts_with('$');
}

void RenameReservedFields(std::string& record) {
  const bson::Document original(record);
  std::string renamed;
  bson::Builder fields(renamed);
  for (const bson::Field& field : original) {
    std::string name(field.name);
    if (IsReserved(name)) {
      do name.insert(0, "_");
      while (!original.Get(name).missing());
    }
    fields.Add(name, field.value);
  }
  fields.Finish();
  record = renamed;
}

void VisitLeaves(bson::Document document, std::string& path,
                 const std::function<void(const std::string&, bson::Value)>& visit) {
  const std::size_t parent_size = path.size();
  for (const bson::Field& field : document) {
    path.resize(parent_size);
    for (const char letter : field.name) {
      if (letter == '.' || letter == '\\') path += '\\';
      path += letter;
    }
    if (field.value.is_document() && !field.value.document().empty()) {
      VisitLeaves(field.value.document(), path += '.', visit);
    } else {
      visit(path, field.value);
    }
  }
}

/// What the values under one path have in common.
struct Survey {
  std::string path;
  bson::Type type;  // kMissing once no column type fits them all.
  bool is_summable = true;

  static bson::Type ColumnType(bson::Value value) {
    using enum bson::Type;
    const bson::Type type = value.is_integer() ? kInt64 : value.type();
    const bool fits = type == kInt64 || type == kDouble || type == kString || type == kBool;
    return fits || type == kDate ? type : kMissing;
  }

  bool IsNumeric() const { return type == bson::Type::kInt64 || type == bson::Type::kDouble; }

  void Include(bson::Value value) {
    const bson::Type other = ColumnType(value);
    const bool is_number = other != bson::Type::kMissing && value.is_number();
    if (other != type) type = IsNumeric() && is_number ? bson::Type::kDouble : bson::Type::kMissing;
    is_summable &= is_number && std::abs(value.ToDouble()) < kLargestSummand;
  }

  // An aggregation cannot name a field that is nameless, holds a dot or starts with $.
  bool HasPlainPath() const {
    return path.find_first_of("\\$") == std::string::npos &&
           ("." + path + ".").find("..") == std::string::npos;
  }
};

}  // namespace

void ForEachLeaf(bson::Document record,
                 const std::function<void(const std::string&, bson::Value)>& visit) {
  std::string path;
  VisitLeaves(record, path, visit);
}

std::uint64_t DigestLeaf(std::string_view path, bson::Value value) {
  if (value.is_null()) return 0;
  if (value.is_integer()) value = value.ToDouble();
  std::string bytes(path);
  bytes += static_cast<char>(value.type());
  value.AppendPayload(bytes);
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::uint64_t DigestRecord(bson::Document record) {
  std::uint64_t digest = 0;
  ForEachLeaf(record, [&](const auto& path, auto value) { digest += DigestLeaf(path, value); });
  return digest;
}

Dataset::Dataset(Records records) : records_(std::move(records)) {
  for (std::string& record : records_) {
    RenameReservedFields(record);
    size_bytes_ += record.size();
  }
  ChooseColumns();
}

void Dataset::ChooseColumns() {
  std::vector<Survey> surveys;
  std::unordered_map<std::string, std::size_t> survey_by_path;
  for (const std::string& record : records_) {
    ForEachLeaf(bson::Document(record), [&](const std::string& path, bson::Value value) {
      if (value.is_null()) return;
      const auto [entry, is_new] = survey_by_path.try_emplace(path, surveys.size());
      if (is_new) surveys.push_back({path, Survey::ColumnType(value)});
      surveys[entry->second].Include(value);
    });
  }

  for (const Survey& survey : surveys) {
    if (survey.type == bson::Type::kMissing || columns_.size() == kMostColumns) continue;
    if (!summed_column_ && survey.is_summable && survey.HasPlainPath()) {
      summed_column_ = columns_.size();
    }
    column_by_path_.emplace(survey.path, columns_.size());
    columns_.push_back({survey.path, survey.type});
  }
}

std::optional<std::size_t> Dataset::FindColumn(std::string_view path) const {
  const auto found = column_by_path_.find(path);
  if (found == column_by_path_.end()) return std::nullopt;
  return found->second;
}

std::string Dataset::SummedPath() const {
  return summed_column_ ? columns_[*summed_column_].path : "_id";
}

double Dataset::Summand(RecordId id) const {
  if (!summed_column_) return static_cast<double>(id);
  double summand = 0;
  ForEachLeaf(record(id), [&](const std::string& path, bson::Value value) {
    if (value.is_number() && path == columns_[*summed_column_].path) summand = value.ToDouble();
  });
  return summand;
}

}  // namespace gemel::bench
