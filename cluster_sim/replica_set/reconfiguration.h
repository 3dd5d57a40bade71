// The configuration as a document: what replSetGetConfig shows, and replSetReconfig takes back.
//
// As in MongoDB, one change adds or removes at most one member, so that any majority before it
// overlaps any majority after. There is no other program for a new member to be, so the cluster
// starts one at the address that is given.
#pragma once

#include "cluster_sim/replica_set/local_member.h"
#include "document_layer/bson/builder.h"
#include "document_layer/error.h"

namespace gemel::sim::replication {

void AddTags(const MemberConfig& member, document::bson::Builder& fields);
void AddConfig(const LocalMember& local, document::bson::Builder config);

/// How a configuration differs from that of `primary`. Fails with MongoDB's code if it cannot
/// follow that one, and by name for an option that Gemel lacks.
Reconfiguration ParseReconfiguration(document::bson::Document written, const LocalMember& primary);

inline constexpr document::Code kInvalidReplicaSetConfig{93};

}  // namespace gemel::sim::replication
