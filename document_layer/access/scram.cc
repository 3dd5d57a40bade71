#include "document_layer/access/scram.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <unicode/unistr.h>
#include <unicode/usprep.h>

#include <charconv>

#include "document_layer/access/scram_client.h"
#include "document_layer/aggregate/operators/binary_text.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

constexpr std::size_t kMaxMessageSize = 4096;
/// A client's header: it wants no channel binding, and to act as nobody else.
constexpr std::string_view kPlainHeader = "n,,";

const unsigned char* BytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// `fill` is one of OpenSSL's functions, which writes as many bytes as `hash` makes.
template <class Fill>
std::string Compute(const EVP_MD* hash, const Fill& fill) {
  std::string result(EVP_MD_get_size(hash), '\0');
  if (!fill(reinterpret_cast<unsigned char*>(result.data()))) {
    Fail(Code::kInternalError, "OpenSSL cannot compute {}", EVP_MD_get0_name(hash));
  }
  return result;
}

std::string Digest(const EVP_MD* hash, std::string_view text) {
  return Compute(hash, [&](unsigned char* out) {
    return EVP_Digest(text.data(), text.size(), out, nullptr, hash, nullptr) == 1;
  });
}

std::string Sign(const EVP_MD* hash, std::string_view key, std::string_view text) {
  return Compute(hash, [&](unsigned char* out) {
    return HMAC(hash, key.data(), static_cast<int>(key.size()), BytesOf(text), text.size(), out,
                nullptr) != nullptr;
  });
}

const EVP_MD* HashOf(bool is_sha1) { return is_sha1 ? EVP_sha1() : EVP_sha256(); }

std::string ToBase64(std::string_view bytes) {
  return *BinaryFormat::Named("base64")->write(bytes);
}

std::string FromBase64(std::string_view text) {
  return BinaryFormat::Named("base64")->read(text).value_or("");
}

/// The proof is the client's key under this mask, so the same step makes it and undoes it.
std::string Masked(std::string bytes, std::string_view mask) {
  if (bytes.size() != mask.size()) FailAuthentication();
  for (std::size_t i = 0; i < mask.size(); ++i) bytes[i] ^= mask[i];
  return bytes;
}

/// RFC 4013: one spelling for the passwords that look alike.
std::string SaslPrep(const std::string& password) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUStringPrepProfilePointer profile(
      usprep_openByType(USPREP_RFC4013_SASLPREP, &status));
  const icu::UnicodeString given = icu::UnicodeString::fromUTF8(password);
  constexpr int kMostGrowth = 18;  // Of one character, under NFKC.
  std::u16string prepared(given.length() * kMostGrowth, u'\0');
  const int size =
      usprep_prepare(profile.getAlias(), given.getBuffer(), given.length(), prepared.data(),
                     static_cast<int>(prepared.size()), USPREP_ALLOW_UNASSIGNED, nullptr, &status);
  if (U_FAILURE(status) != 0) FailAuthentication();
  std::string text;
  return icu::UnicodeString(prepared.data(), size).toUTF8String(text);
}

std::string EscapeName(std::string_view name) {
  std::string escaped;
  for (const char& letter : name) {
    escaped += letter == '=' ? "=3D" : letter == ',' ? "=2C" : std::string_view(&letter, 1);
  }
  return escaped;
}

/// Takes the next part of a message, which must start with `prefix`, and returns the rest of it.
std::string_view TakePart(std::string_view& message, std::string_view prefix) {
  const std::string_view part = message.substr(0, message.find(','));
  if (!part.starts_with(prefix)) FailAuthentication();
  message.remove_prefix(std::min(part.size() + 1, message.size()));
  return part.substr(prefix.size());
}

struct DerivedKeys {
  std::string client;
  std::string server;
};

DerivedKeys DeriveKeys(bool is_sha1, const Login& login, std::string_view salt, int iterations) {
  // With SHA-1, MongoDB's clients use this digest in place of the password.
  const std::string password =
      is_sha1 ? ToHex(Digest(EVP_md5(), login.user + ":mongo:" + login.password))
              : SaslPrep(login.password);
  const EVP_MD* hash = HashOf(is_sha1);
  const std::string salted = Compute(hash, [&](unsigned char* out) {
    return PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()), BytesOf(salt),
                             static_cast<int>(salt.size()), iterations, hash, EVP_MD_get_size(hash),
                             out) == 1;
  });
  return {Sign(hash, salted, "Client Key"), Sign(hash, salted, "Server Key")};
}

}  // namespace

void FailAuthentication() { Fail(Code::kAuthenticationFailed, "Authentication failed."); }

ScramKeys::ScramKeys(std::string_view mechanism, const Login& login, std::string salt,
                     int iterations)
    : is_sha1(mechanism == kScramSha1),
      user(login.user),
      salt(std::move(salt)),
      iterations(iterations) {
  const DerivedKeys keys = DeriveKeys(is_sha1, login, this->salt, iterations);
  stored_key = Digest(HashOf(is_sha1), keys.client);
  server_key = keys.server;
}

ScramExchange::ScramExchange(const ScramKeys& keys, std::string_view client_first,
                             std::string_view nonce)
    : keys_(keys) {
  // The header asks for no channel binding, and for no other identity to act as.
  constexpr std::size_t kHeaderSize = 3;
  const std::string_view header = client_first.substr(0, kHeaderSize);
  if ((header != kPlainHeader && header != "y,,") || client_first.size() > kMaxMessageSize) {
    FailAuthentication();
  }
  const std::string_view bare = client_first.substr(kHeaderSize);
  std::string_view rest = bare;
  // A wrong name goes on to fail at the proof, so that nobody can try out names.
  names_user_ = TakePart(rest, "n=") == EscapeName(keys.user);
  const std::string both_nonces = std::string(TakePart(rest, "r=")).append(nonce);
  server_first_ = fmt::format("r={},s={},i={}", both_nonces, ToBase64(keys.salt), keys.iterations);
  expected_ = fmt::format("c={},r={}", ToBase64(header), both_nonces);
  signed_text_ = fmt::format("{},{},{}", bare, server_first_, expected_);
}

std::string ScramExchange::Finish(std::string_view client_final) const {
  const std::string start = expected_ + ",p=";
  if (!client_final.starts_with(start)) FailAuthentication();
  const EVP_MD* hash = HashOf(keys_.is_sha1);
  const std::string client_key = Masked(FromBase64(client_final.substr(start.size())),
                                        Sign(hash, keys_.stored_key, signed_text_));
  const std::string stored_key = Digest(hash, client_key);
  if (CRYPTO_memcmp(stored_key.data(), keys_.stored_key.data(), stored_key.size()) != 0 ||
      !names_user_) {
    FailAuthentication();
  }
  return "v=" + ToBase64(Sign(hash, keys_.server_key, signed_text_));
}

ScramClient::ScramClient(std::string_view mechanism, Login login, std::string nonce)
    : is_sha1_(mechanism == kScramSha1), login_(std::move(login)), nonce_(std::move(nonce)) {}

std::string ScramClient::First() const {
  return fmt::format("{}n={},r={}", kPlainHeader, EscapeName(login_.user), nonce_);
}

std::string ScramClient::Prove(std::string_view server_first) {
  // With fewer, as RFC 7677 says, a false server could cheaply guess the password from the proof.
  constexpr int kFewestIterations = 4096;
  constexpr int kMostIterations = 10'000'000;
  std::string_view rest = server_first;
  const std::string_view both_nonces = TakePart(rest, "r=");
  const std::string salt = FromBase64(TakePart(rest, "s="));
  const std::string_view count = TakePart(rest, "i=");
  int iterations = 0;
  std::from_chars(count.begin(), count.end(), iterations);
  if (!both_nonces.starts_with(nonce_) || iterations < kFewestIterations ||
      iterations > kMostIterations) {
    FailAuthentication();
  }

  const EVP_MD* hash = HashOf(is_sha1_);
  const DerivedKeys keys = DeriveKeys(is_sha1_, login_, salt, iterations);
  const std::string unproven = fmt::format("c={},r={}", ToBase64(kPlainHeader), both_nonces);
  const std::string signed_text =
      fmt::format("{},{},{}", First().substr(kPlainHeader.size()), server_first, unproven);
  expected_final_ = "v=" + ToBase64(Sign(hash, keys.server, signed_text));
  return unproven +
         ",p=" + ToBase64(Masked(keys.client, Sign(hash, Digest(hash, keys.client), signed_text)));
}

void ScramClient::Verify(std::string_view server_final) const {
  if (server_final != expected_final_) FailAuthentication();
}

}  // namespace gemel::document
