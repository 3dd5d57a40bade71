#include "bench/records/dataset.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/random.h"

namespace gemel::bench {
namespace {

// With the key, the revision and the blob, a row's values then fit the client's 64-bit mask of
// unset values.
constexpr std::size_t kMostColumns = 60;
// A bucket of these cannot overflow a bigint, which would wrap in one model and widen in the other.
constexpr double kLargestSummand = 1e15;

bool IsReserved(std::string_view name) {
  return std::ranges::count(kAddedFields, name) > 0 || name.starts_with('$');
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
  for (const std::string& record : records_) summands_.push_back(SummandIn(bson::Document(record)));
}

Dataset Dataset::Generate(std::size_t count, int texts, std::size_t letters, std::uint64_t seed) {
  constexpr std::uint64_t kAmounts = 1000;
  constexpr int kAlphabet = 26;
  SeededRandom random(seed);
  Records records(count);
  for (std::string& record : records) {
    bson::Builder fields(record);
    fields.Add("amount", static_cast<std::int64_t>(random.Below(kAmounts)));
    for (int i = 0; i < texts; ++i) {
      std::string text = random.Bytes(letters);
      for (char& byte : text)
        byte = static_cast<char>('a' + static_cast<unsigned char>(byte) % kAlphabet);
      fields.Add("text" + std::to_string(i), text);
    }
  }
  Dataset dataset(std::move(records));
  dataset.letters_ = letters;
  return dataset;
}

// It is the last text of a later record, which ends before its own zero byte and the document's.
std::optional<std::string_view> Dataset::RewrittenText(RecordId id, std::int64_t revision) const {
  if (!letters_) return std::nullopt;
  const std::string_view later = record(id + revision).bytes();
  return later.substr(later.size() - 2 - *letters_, *letters_);
}

void Dataset::AddFields(RecordId id, std::int64_t revision, bson::Builder& document) const {
  document.Add("_id", id).Add("bucket", id / kBucketSize).Add("revision", revision);
  if (revision == 0 || !letters_) {
    document.AddFieldsOf(record(id));
    return;
  }
  for (const bson::Field& field : record(id)) {
    const bool is_rewritten = field.name == columns_.back().path;
    document.Add(field.name,
                 is_rewritten ? bson::Value(*RewrittenText(id, revision)) : field.value);
  }
}

std::uint64_t Dataset::Digest(RecordId id, std::int64_t revision) const {
  if (!letters_) return DigestRecord(record(id));
  const std::string& path = columns_.back().path;
  return DigestRecord(record(id)) - DigestLeaf(path, *RewrittenText(id, 0)) +
         DigestLeaf(path, *RewrittenText(id, revision));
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

double Dataset::SummandIn(bson::Document stored) const {
  std::string_view path = summed_column_ ? std::string_view(columns_[*summed_column_].path) : "_id";
  bson::Value value = stored;
  while (value.is_document() && !path.empty()) {
    const std::string_view name = path.substr(0, path.find('.'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    value = value.document().Get(name);
  }
  return path.empty() && value.is_number() ? value.ToDouble() : 0;
}

}  // namespace gemel::bench
