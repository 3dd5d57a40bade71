// What the hashes of HBase's statements ask for. These throw Mistake at a key that they do not
// know.
#pragma once

#include <cstdint>
#include <span>

#include "shell/hbase/syntax.h"
#include "wide_column_layer/hbase/types.h"

namespace gemel::shell {

/// A name, or {NAME => 'f', VERSIONS => 3}.
hbase::Family FamilyOf(const RubyValue& description);

/// Thrift reads only the newest version of each column before some time. The shell fetches older
/// ones column by column, and itself leaves out those that are too old.
struct HbaseRead {
  hbase::ScanOptions scan;
  std::int32_t versions = 1;
  hbase::Timestamp since = 0;
  std::int64_t most_rows = INT64_MAX;
};

enum class ReadKind { kGet, kScan, kCount };

/// The arguments are hashes or, for a get, also columns and lists of them.
HbaseRead ReadOf(std::span<const RubyValue> arguments, ReadKind kind);

}  // namespace gemel::shell
