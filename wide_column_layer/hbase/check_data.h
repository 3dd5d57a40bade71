#pragma once

#include "base/findings.h"
#include "storage/engine.h"

namespace gemel::hbase {

/// Makes sure that each entry (see entries.h) is a put or a marker, of a family that exists.
Findings CheckData(const storage::Reader& reader);

}  // namespace gemel::hbase
