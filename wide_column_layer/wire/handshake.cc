#include "wide_column_layer/wire/handshake.h"

#include <openssl/crypto.h>

#include "wide_column_layer/cql/system_tables.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/wire/messages.h"

namespace gemel::wide_column {
namespace {

/// Drivers choose how to answer by this name.
constexpr std::string_view kAuthenticator = "org.apache.cassandra.auth.PasswordAuthenticator";

Compression CompressionNamed(const std::string& name, std::uint8_t version) {
  if (name == "lz4") return Compression::kLz4;
  if (name != "snappy") throw ProtocolError("Unknown compression algorithm: {}", name);
  if (version >= kVersion5) throw ProtocolError("Snappy is not supported in protocol version 5");
  return Compression::kSnappy;
}

/// A SASL PLAIN message (RFC 4616) is an identity to act as, which Cassandra ignores, the user and
/// the password, with a zero byte between each two.
bool Proves(std::string_view message, const Login& login) {
  const std::string expected = '\0' + login.user + '\0' + login.password;
  message.remove_prefix(std::min(message.find('\0'), message.size()));
  // It takes the same time wherever they differ.
  return message.size() == expected.size() &&
         CRYPTO_memcmp(message.data(), expected.data(), expected.size()) == 0;
}

}  // namespace

bool Handshake::Answer(const FrameHeader& header, NotationReader& body) {
  if (header.opcode == Opcode::kOptions) {
    Options(header.stream);
  } else if (header.opcode == Opcode::kStartup && stage_ == Stage::kAwaitingStartup) {
    Startup(header.stream, body);
  } else if (header.opcode == Opcode::kAuthResponse && stage_ != Stage::kAwaitingStartup) {
    Authenticate(header.stream, body);
  } else if (stage_ == Stage::kOver) {
    return false;
  } else {
    throw ProtocolError("Expected {}",
                        stage_ == Stage::kAwaitingStartup ? "STARTUP" : "a password");
  }
  return true;
}

void Handshake::Options(std::int16_t stream) {
  const ByName<std::vector<std::string>> supported = {{"COMPRESSION", {"snappy", "lz4"}},
                                                      {"CQL_VERSION", {std::string(kCqlVersion)}},
                                                      {"PROTOCOL_VERSIONS", {"4/v4", "5/v5"}}};
  transport_.Send(stream, Opcode::kSupported, [&](std::string& out) {
    AppendShort(out, supported.size());
    for (const auto& [option, values] : supported) {
      AppendString(out, option);
      AppendStringList(out, values);
    }
  });
}

void Handshake::Startup(std::int16_t stream, NotationReader& body) {
  ByName<std::string> options;
  for (int left = body.ReadShort(); left > 0; --left) {
    const std::string option = ToLower(body.ReadString());
    options[option] = ToLower(body.ReadString());
  }
  if (options["cql_version"] < "3") {
    throw ProtocolError("STARTUP needs a CQL_VERSION of at least 3.0.0");
  }
  const Compression compression =
      options.contains("compression")
          ? CompressionNamed(options["compression"], transport_.version())
          : Compression::kNone;

  transport_.Send(stream, login_ ? Opcode::kAuthenticate : Opcode::kReady, [&](std::string& out) {
    if (login_) AppendString(out, kAuthenticator);
  });
  transport_.Agree(compression);
  stage_ = login_ ? Stage::kAwaitingPassword : Stage::kOver;
}

void Handshake::Authenticate(std::int16_t stream, NotationReader& body) {
  const std::string_view message = body.ReadBytes().value_or("");
  if (login_ && !Proves(message, *login_)) {
    throw Error(ErrorCode::kBadCredentials, "The user name or the password is incorrect");
  }
  transport_.Send(stream, Opcode::kAuthSuccess, [](std::string& out) { AppendBytes(out, {}); });
  stage_ = Stage::kOver;
}

}  // namespace gemel::wide_column
