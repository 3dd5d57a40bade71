// The stages that read a geospatial index. Both are a CellWalk with a different guide.
#pragma once

#include "document_layer/geo/operators.h"
#include "document_layer/plan/scans.h"

namespace gemel::document::geo {

/// Yields each record that may be in the access's region once, and no documents.
StagePtr MakeRegionScan(Source source, const IndexAccess& access);

/// Yields the documents that match the query, nearest first. Their metadata is the distance and the
/// location that it was measured to.
StagePtr MakeNearScan(Source source, const IndexAccess& access, const Near& near);

}  // namespace gemel::document::geo
