#include "wide_column_layer/hbase/catalog.h"

#include <algorithm>
#include <array>
#include <utility>

#include "storage/key_encoding.h"
#include "wide_column_layer/hbase/error.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::hbase {
namespace {

using storage::AppendKeyBytes;
using storage::AppendKeyInteger;
using storage::Compression;
using storage::kDefaultSpace;
using storage::KeyReader;

constexpr std::string_view kTableSection = "t";
constexpr std::string_view kDefaultNamespace = "default:";
constexpr std::size_t kLongestFamilyName = 127;
// HBase advises two or three.
constexpr std::size_t kMostFamilies = 1000;

struct Codec {
  std::string_view name;
  Compression compression;
};

constexpr std::array kCodecs{
    Codec{"NONE", Compression::kNone},     Codec{"GZ", Compression::kDeflate},
    Codec{"SNAPPY", Compression::kSnappy}, Codec{"LZ4", Compression::kLz4},
    Codec{"ZSTD", Compression::kZstd},
};

constexpr std::array<std::string_view, 3> kBloomFilters{"NONE", "ROW", "ROWCOL"};

const Codec& CodecOf(const Family& family) {
  for (const Codec& codec : kCodecs) {
    if (wide_column::ToLower(codec.name) == wide_column::ToLower(family.compression)) return codec;
  }
  throw Error(kIllegalArgument, "the compression '{}' is not one of {}",
              Printable(family.compression), wide_column::Join(kCodecs, ", ", &Codec::name));
}

std::string Encode(const Store& store) {
  std::string bytes;
  AppendKeyInteger(bytes, store.id);
  AppendKeyBytes(bytes, store.family.name);
  AppendKeyInteger(bytes, store.family.versions);
  AppendKeyInteger(bytes, store.family.ttl_seconds);
  AppendKeyBytes(bytes, store.family.compression);
  AppendKeyBytes(bytes, store.family.bloom_filter);
  AppendKeyInteger<std::uint8_t>(bytes, store.family.in_memory);
  AppendKeyInteger<std::uint8_t>(bytes, store.family.caches_blocks);
  return bytes;
}

Store DecodeStore(std::string_view bytes) {
  KeyReader fields(bytes);
  return {.id = fields.ReadInteger<std::uint64_t>(),
          .family = {.name = fields.ReadBytes(),
                     .versions = fields.ReadInteger<std::int32_t>(),
                     .ttl_seconds = fields.ReadInteger<std::int32_t>(),
                     .compression = fields.ReadBytes(),
                     .bloom_filter = fields.ReadBytes(),
                     .in_memory = fields.ReadInteger<std::uint8_t>() != 0,
                     .caches_blocks = fields.ReadInteger<std::uint8_t>() != 0}};
}

Table DecodeTable(std::string_view name, std::string_view bytes) {
  KeyReader fields(bytes);
  Table table{.name = std::string(name),
              .id = fields.ReadInteger<std::uint64_t>(),
              .is_enabled = fields.ReadInteger<std::uint8_t>() != 0,
              .flushed = fields.ReadInteger<Sequence>(),
              .written_bytes = fields.ReadInteger<std::uint64_t>(),
              .kept_bytes = fields.ReadInteger<std::uint64_t>()};
  table.stores.resize(fields.ReadInteger<std::uint32_t>());
  for (Store& store : table.stores) store = DecodeStore(fields.ReadBytes());
  return table;
}

// HBase allows the letters of any script. Gemel takes whatever is not ASCII for one.
bool IsWordByte(char byte) {
  return wide_column::IsWordCharacter(byte) || static_cast<unsigned char>(byte) > '\x7f';
}

// HBase makes a folder of each family's name.
void CheckFamilyName(std::string_view name) {
  const auto is_illegal = [](unsigned char byte) {
    return byte < ' ' || byte == '\x7f' || byte == ':' || byte == '/' || byte == '\\';
  };
  if (name.empty() || name.size() > kLongestFamilyName || name.starts_with('.') ||
      name == "recovered.edits" || std::ranges::any_of(name, is_illegal)) {
    throw Error(kIllegalArgument,
                "'{}' cannot name a family, which takes 1 to {} bytes, with no dot first, and no "
                "colon, slash or control character",
                Printable(name), kLongestFamilyName);
  }
}

}  // namespace

const Store& Table::StoreOf(std::string_view family) const {
  const auto name_of = [](const Store& store) -> std::string_view { return store.family.name; };
  const auto found = std::ranges::lower_bound(stores, family, {}, name_of);
  if (found != stores.end() && found->family.name == family) return *found;
  throw Error(kNoSuchFamily, "Column family {} does not exist in table {}", Printable(family),
              name);
}

void Table::Save(storage::WriteBatch& batch) const {
  std::string bytes;
  AppendKeyInteger(bytes, id);
  AppendKeyInteger<std::uint8_t>(bytes, is_enabled);
  AppendKeyInteger(bytes, flushed);
  AppendKeyInteger(bytes, written_bytes);
  AppendKeyInteger(bytes, kept_bytes);
  AppendKeyInteger<std::uint32_t>(bytes, stores.size());
  for (const Store& store : stores) AppendKeyBytes(bytes, Encode(store));
  batch.Put(kDefaultSpace, std::string(kTableSection) + name, bytes);
}

void Table::Erase(storage::WriteBatch& batch) const {
  batch.Erase(kDefaultSpace, std::string(kTableSection) + name);
  for (const Store& store : stores) {
    batch.EraseRange(kDefaultSpace, storage::KeyRange::WithPrefix(store.Prefix()));
  }
}

Tables LoadTables(const storage::Reader& reader) {
  Tables tables;
  const auto cursor = reader.Scan(kDefaultSpace, storage::KeyRange::WithPrefix(kTableSection));
  for (cursor->SeekToFirst(); cursor->valid(); cursor->Next()) {
    const std::string_view name = cursor->key().substr(kTableSection.size());
    tables.emplace(name, DecodeTable(name, cursor->value()));
  }
  return tables;
}

std::string_view CheckTableName(std::string_view name) {
  const std::size_t colon = name.find(':');
  const bool has_namespace = colon != std::string_view::npos;
  const std::string_view name_space = has_namespace ? name.substr(0, colon) : "default";
  const std::string_view own = has_namespace ? name.substr(colon + 1) : name;
  const auto is_legal = [](char byte) { return IsWordByte(byte) || byte == '-' || byte == '.'; };
  if (name_space.empty() || !std::ranges::all_of(name_space, IsWordByte) || own.empty() ||
      !IsWordByte(own.front()) || !std::ranges::all_of(own, is_legal)) {
    throw Error(kIllegalArgument,
                "'{}' cannot name a table, which takes letters, digits and _, and after the first "
                "also - and .",
                Printable(name));
  }
  return name.starts_with(kDefaultNamespace) ? own : name;
}

std::vector<Family> CheckFamilies(std::vector<Family> families) {
  if (families.size() > kMostFamilies) {
    throw Error(kIllegalArgument, "a table has at most {} families", kMostFamilies);
  }
  for (Family& family : families) {
    CheckFamilyName(family.name);
    if (family.versions <= 0) throw Error(kIllegalArgument, "Maximum versions must be positive");
    if (family.ttl_seconds <= 0) family.ttl_seconds = kForever;
    family.compression = CodecOf(family).name;
    if (std::ranges::count(kBloomFilters, family.bloom_filter) == 0) {
      throw Error(kIllegalArgument, "the Bloom filter '{}' is not one of {}",
                  Printable(family.bloom_filter), wide_column::Join(kBloomFilters, ", "));
    }
  }
  std::ranges::sort(families, {}, &Family::name);
  if (const auto twin = std::ranges::adjacent_find(families, {}, &Family::name);
      twin != families.end()) {
    throw Error(kIllegalArgument, "the family {} is declared twice", Printable(twin->name));
  }
  if (families.empty()) throw Error(kDoNotRetry, "Table should have at least one column family");
  return families;
}

storage::Tuning TuningOf(const Family& family) {
  return {.compression = CodecOf(family).compression};
}

}  // namespace gemel::hbase
