// A change stream is a tailable cursor on the oplog, seen through a pipeline:
//
//   oplog -> operations -> events (change_events.h) -> the client's $match, $project, ...
//
// It keeps nothing but its position, and every event's _id is that position. So a client can resume
// on another connection, or after a restart, and miss or repeat nothing, for as long as the oplog
// reaches back that far.
#pragma once

#include "document_layer/oplog/oplog.h"
#include "document_layer/oplog/tail.h"

namespace gemel::document {

/// `stages` is a pipeline that starts with $changeStream. It watches `collection` in the context's
/// database, or the whole database if that is empty.
StagePtr PlanChangeStream(bson::Document stages, std::string_view collection, Oplog& oplog,
                          Tail& tail, Context& context);

/// The stages after $changeStream. Fails if one of them cannot be part of a stream.
bson::Document LaterStages(bson::Document stages, Context& context);
/// Fails unless those stages have left an event its token.
void CheckKeepsToken(bson::Document event, bson::Value token);

}  // namespace gemel::document
