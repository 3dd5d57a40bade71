#pragma once

#include <string>

namespace gemel {

/// What a client must know before a server does anything for it.
struct Login {
  std::string user;
  std::string password;
};

}  // namespace gemel
