#include "shell/hbase/options.h"

#include <algorithm>

#include "cluster_sim/script/words.h"
#include "shell/mistake.h"
#include "storage/key_range.h"

namespace gemel::shell {
namespace {

using hbase::Family;
using hbase::kLatest;

template <class Target>
struct Option {
  std::string_view name;
  void (*set)(Target&, const RubyValue&);
};

template <class Target>
void Apply(const RubyValue& hash, std::span<const Option<Target>> options, Target& target) {
  if (hash.kind != RubyValue::Kind::kHash) {
    throw InvalidInput(hash.offset, "options are needed here, as {NAME => VALUE}");
  }
  for (std::size_t i = 0; i < hash.items.size(); i += 2) {
    const RubyValue& key = hash.items[i];
    const Option<Target>* option = sim::FindNamed(options, key.text);
    if (option == nullptr) {
      throw NotSupported(key.offset, key.text + " here", "it has " + sim::NamesIn(options));
    }
    option->set(target, hash.items[i + 1]);
  }
}

constexpr Option<Family> kFamilyOptions[] = {
    {"NAME", [](Family& family, const RubyValue& value) { family.name = value.AsBytes(); }},
    {"VERSIONS", [](Family& family,
                    const RubyValue& value) { family.versions = value.AsNumber(1, INT32_MAX); }},
    {"TTL",
     [](Family& family, const RubyValue& value) {
       family.ttl_seconds =
           value.text == "FOREVER" ? hbase::kForever : value.AsNumber(1, INT32_MAX);
     }},
    {"COMPRESSION",
     [](Family& family, const RubyValue& value) { family.compression = value.AsBytes(); }},
    {"BLOOMFILTER",
     [](Family& family, const RubyValue& value) { family.bloom_filter = value.AsBytes(); }},
    {"IN_MEMORY",
     [](Family& family, const RubyValue& value) { family.in_memory = value.AsTruth(); }},
    {"BLOCKCACHE",
     [](Family& family, const RubyValue& value) { family.caches_blocks = value.AsTruth(); }},
};

void AddColumns(HbaseRead& read, const RubyValue& columns) {
  for (std::string& column : columns.AsStrings()) {
    // HBase's shell takes what follows a second colon for a formatter, as in 'f:count:toInt'.
    const std::size_t second_colon = column.find(':', column.find(':') + 1);
    if (second_colon != std::string::npos && (column.substr(second_colon).starts_with(":to") ||
                                              column.substr(second_colon).starts_with(":c("))) {
      throw NotSupported(columns.offset, "a formatter after a column");
    }
    read.scan.selection.columns.push_back(std::move(column));
  }
}

void SetTimestamp(HbaseRead& read, const RubyValue& value) {
  read.since = value.AsNumber(0, kLatest - 1);
  read.scan.selection.before = read.since + 1;
}

void SetTimeRange(HbaseRead& read, const RubyValue& range) {
  if (range.kind != RubyValue::Kind::kList || range.items.size() != 2) {
    throw InvalidInput(range.offset, "a time range is [FROM, UNTIL]");
  }
  read.since = range.items.front().AsNumber(0, kLatest);
  read.scan.selection.before = range.items.back().AsNumber(read.since, kLatest);
}

void SetPrefix(HbaseRead& read, const RubyValue& prefix) {
  read.scan.start = prefix.AsBytes();
  read.scan.stop = storage::KeyAfterPrefix(read.scan.start);
}

void SetStop(HbaseRead& read, const RubyValue& row) { read.scan.stop = row.AsBytes(); }

bool HasKey(const RubyValue& hash, std::string_view key) {
  for (std::size_t i = 0; i < hash.items.size(); i += 2) {
    if (hash.items[i].text == key) return true;
  }
  return false;
}

/// It sets how many rows come at a time, or how often a count reports. No answer depends on that.
void CheckPace(HbaseRead&, const RubyValue& value) { value.AsNumber(1, INT32_MAX); }

constexpr Option<HbaseRead> kCountOptions[] = {{"CACHE", CheckPace}, {"INTERVAL", CheckPace}};

void RefuseRaw(HbaseRead&, const RubyValue& value) {
  if (value.AsTruth()) {
    throw NotSupported(value.offset, "RAW", "`inspect TABLE` shows every version and marker");
  }
}

// A get takes only the first few.
constexpr std::size_t kOptionsOfGet = 6;
constexpr Option<HbaseRead> kReadOptions[] = {
    {"COLUMN", AddColumns},
    {"COLUMNS", AddColumns},
    {"FILTER", [](HbaseRead& read, const RubyValue& value) { read.scan.filter = value.AsBytes(); }},
    {"TIMERANGE", SetTimeRange},
    {"TIMESTAMP", SetTimestamp},
    {"VERSIONS",
     [](HbaseRead& read, const RubyValue& value) { read.versions = value.AsNumber(1, INT32_MAX); }},
    {"CACHE", CheckPace},
    {"ENDROW", SetStop},
    {"LIMIT", [](HbaseRead& read,
                 const RubyValue& value) { read.most_rows = value.AsNumber(1, INT64_MAX); }},
    {"RAW", RefuseRaw},
    {"REVERSED",
     [](HbaseRead& read, const RubyValue& value) { read.scan.is_reversed = value.AsTruth(); }},
    {"ROWPREFIXFILTER", SetPrefix},
    {"STARTROW",
     [](HbaseRead& read, const RubyValue& value) { read.scan.start = value.AsBytes(); }},
    {"STOPROW", SetStop},
};

}  // namespace

Family FamilyOf(const RubyValue& description) {
  if (description.kind != RubyValue::Kind::kHash) return {.name = description.AsBytes()};
  Family family;
  Apply<Family>(description, kFamilyOptions, family);
  if (family.name.empty()) throw InvalidInput(description.offset, "a column family needs a NAME");
  return family;
}

HbaseRead ReadOf(std::span<const RubyValue> arguments, ReadKind kind) {
  const bool is_get = kind == ReadKind::kGet;
  std::span<const Option<HbaseRead>> options = kReadOptions;
  if (is_get) options = options.first(kOptionsOfGet);
  if (kind == ReadKind::kCount) options = kCountOptions;
  HbaseRead read;
  for (const RubyValue& argument : arguments) {
    if (is_get && argument.kind != RubyValue::Kind::kHash) {
      AddColumns(read, argument);
    } else {
      Apply(argument, options, read);
    }
    // Each sets the same two bounds, so one would undo the other.
    if (!is_get && HasKey(argument, "ROWPREFIXFILTER") &&
        (HasKey(argument, "STARTROW") || HasKey(argument, "STOPROW") ||
         HasKey(argument, "ENDROW"))) {
      throw NotSupported(argument.offset, "ROWPREFIXFILTER together with a first or last row",
                         "use a FILTER with PrefixFilter");
    }
    // The filter would have to see the versions that the shell adds, and not those that it drops.
    if (read.scan.filter && (read.versions > 1 || read.since > 0)) {
      throw NotSupported(argument.offset, "FILTER together with VERSIONS or a time");
    }
  }
  return read;
}

}  // namespace gemel::shell
