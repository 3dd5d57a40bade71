// The shell builds commands and keeps replies, as a router does, so it uses the router's BSON that
// owns its bytes.
#pragma once

#include "cluster_sim/sharding/bson.h"

namespace gemel::shell {

namespace bson = document::bson;

using sim::sharding::ArrayOf;
using sim::sharding::Bson;
using sim::sharding::Doc;
using sim::sharding::DocumentIn;
using sim::sharding::ElementsIn;
using sim::sharding::NumberIn;
using sim::sharding::OnlyIf;
using sim::sharding::StringIn;

/// The fields of both, in order.
inline Bson Joined(const Bson& first, bson::Document second) {
  std::string bytes;
  bson::Builder(bytes).AddFieldsOf(first.view()).AddFieldsOf(second);
  return Bson(std::move(bytes));
}

}  // namespace gemel::shell
