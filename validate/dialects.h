#pragma once

#include <memory>

#include "base/random.h"
#include "client/server_uri.h"
#include "validate/dialect.h"
#include "validate/generator.h"

namespace gemel::validate {

/// `random` names the scratch database, and must outlive the dialect.
std::unique_ptr<Dialect> MakeDialect(client::Protocol protocol, Connector connect, Random& random);

std::unique_ptr<Generator> MakeGenerator(client::Protocol protocol);

/// Where a protocol's transcripts are, below tests/scripts.
constexpr std::string_view TranscriptFolder(client::Protocol protocol) {
  if (protocol == client::Protocol::kHbase) return "hbase/";
  return protocol == client::Protocol::kMongodb ? "documents/" : "cql/";
}

}  // namespace gemel::validate
