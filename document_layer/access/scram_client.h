// The client's side of the exchange that scram.h describes.
#pragma once

#include <string>
#include <string_view>

#include "base/login.h"

namespace gemel::document {

/// Call the methods in order. They fail with AuthenticationFailed if the server's message is wrong.
class ScramClient {
 public:
  /// `nonce` is printable, with no comma.
  ScramClient(std::string_view mechanism, Login login, std::string nonce);

  std::string First() const;
  std::string Prove(std::string_view server_first);
  /// Checks that the server knows the password too.
  void Verify(std::string_view server_final) const;

 private:
  bool is_sha1_;
  Login login_;
  std::string nonce_;
  std::string expected_final_;
};

}  // namespace gemel::document
