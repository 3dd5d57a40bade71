#pragma once

#include <string>
#include <string_view>

#include "base/protocol.h"
#include "base/service.h"

namespace gemel::client {

using gemel::Protocol;

struct ServerUri {
  Protocol protocol;
  Endpoint endpoint;
};

/// Reads mongodb://HOST[:PORT] or cql://HOST[:PORT]. Throws ClientError on anything more, since
/// these clients speak to one server, with no credentials or options.
ServerUri ParseServerUri(std::string_view uri);

}  // namespace gemel::client
