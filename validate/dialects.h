#pragma once

#include <memory>

#include "base/random.h"
#include "client/server_uri.h"
#include "validate/dialect.h"

namespace gemel::validate {

/// `random` names the scratch database, and must outlive the dialect.
std::unique_ptr<Dialect> MakeDialect(client::Protocol protocol, Connector connect, Random& random);

}  // namespace gemel::validate
