// `status` and `ring`, laid out as nodetool does. Both show one node's view, which in a partition
// is not that of another.
#pragma once

#include <string>
#include <vector>

#include "cluster_sim/ring/ring.h"

namespace gemel::sim {

struct NodeReport {
  std::string name;
  std::string address;
  std::string datacenter;
  std::string rack;
  std::string host_id;
  bool is_up = false;
  std::string_view state;
  std::size_t tokens = 0;
  /// The share of all tokens that it has a copy of.
  double owns = 0;
  /// That it holds for others. Nothing while it is stopped.
  std::optional<std::size_t> hints;
};

struct TokenReport {
  std::string token;
  /// An index into the report's nodes.
  std::size_t owner;
  /// Of the range that ends at this token.
  std::vector<std::string> replicas;
};

struct RingReport {
  std::string seen_by;
  /// Without one, each range counts for its first owner alone.
  std::string keyspace;
  std::vector<NodeReport> nodes;
  std::vector<TokenReport> tokens;
};

/// How far round the ring a token stands, from 0 to 1.
double PositionOf(Token token, const Partitioner& partitioner);

/// The words are [KEYSPACE] [from=NODE].
RingReport ReportOn(Ring& ring, Words& words);

std::string FormatStatus(const RingReport& report);
std::string FormatRing(const RingReport& report);

}  // namespace gemel::sim
