#include "document_layer/bson/validate.h"

#include "document_layer/error.h"

namespace gemel::document::bson {
namespace {

constexpr std::size_t kEmptyDocumentSize = kSizePrefix + 1;
/// A nested document takes at least a type, the end of a name, a size and its own end.
constexpr std::size_t kLeastBytesPerLevel = 2 + kEmptyDocumentSize;

// Out of line, so that the checks themselves are small enough to be inlined.
[[noreturn, gnu::noinline]] void Reject(std::string_view problem) {
  Fail(Code::kInvalidBSON, "invalid BSON: {}", problem);
}

void Require(bool holds, std::string_view problem) {
  if (!holds) Reject(problem);
}

inline std::string_view Take(std::string_view& bytes, std::size_t size) {
  Require(size <= bytes.size(), "a value runs past the end of its document");
  const std::string_view taken(bytes.data(), size);
  bytes.remove_prefix(size);
  return taken;
}

std::size_t PeekSize(std::string_view bytes) {
  return LoadLittle<std::uint32_t>(Take(bytes, kSizePrefix).data());
}

void TakeName(std::string_view& bytes) {
  const std::size_t end = bytes.find('\0');
  Require(end != std::string_view::npos, "a name has no end");
  bytes.remove_prefix(end + 1);
}

void TakeString(std::string_view& bytes) {
  const std::string_view text = Take(bytes, kSizePrefix + PeekSize(bytes));
  Require(text.size() > kSizePrefix && text.back() == '\0', "a string has no end");
}

void TakeDocument(std::string_view& bytes, int depth);

void TakePayload(Type type, std::string_view& bytes, int depth) {
  using enum Type;
  switch (type) {
    case kString:
    case kCode:
    case kSymbol:
      return TakeString(bytes);
    case kDocument:
    case kArray:
      return TakeDocument(bytes, depth + 1);
    case kBinary:
      Take(bytes, kSizePrefix + 1 + PeekSize(bytes));
      return;
    case kBool:
      return Require(static_cast<std::uint8_t>(Take(bytes, 1)[0]) <= 1, "a bool is not 0 or 1");
    case kRegex:
      TakeName(bytes);
      return TakeName(bytes);
    case kDbPointer:
      TakeString(bytes);
      Take(bytes, kObjectIdSize);
      return;
    case kCodeWithScope: {
      std::string_view parts = Take(bytes, PeekSize(bytes));
      Take(parts, kSizePrefix);
      TakeString(parts);
      TakeDocument(parts, depth + 1);
      return Require(parts.empty(), "code with scope has the wrong size");
    }
    default:
      Require((type != kMissing && type <= kDecimal) || type == kMinKey || type == kMaxKey,
              "a field has an unknown type");
      Take(bytes, PayloadSize(type, bytes.data()));
  }
}

void TakeDocument(std::string_view& bytes, int depth) {
  if (depth > kMaxDepth) Fail(Code::kOverflow, "BSON nests deeper than {} levels", kMaxDepth);
  std::string_view fields = Take(bytes, PeekSize(bytes));
  Require(fields.size() >= kEmptyDocumentSize && fields.back() == '\0', "a document has no end");
  fields = fields.substr(kSizePrefix, fields.size() - kEmptyDocumentSize);
  while (!fields.empty()) {
    const auto type = static_cast<Type>(Take(fields, 1)[0]);
    TakeName(fields);
    TakePayload(type, fields, depth);
  }
}

}  // namespace

Document Validate(std::string_view bytes) {
  const Document document(bytes);
  TakeDocument(bytes, 0);
  return document;
}

bool NestsDeeperThan(Document document, int levels) {
  if (levels <= 0) return true;
  if (document.bytes().size() < levels * kLeastBytesPerLevel) return false;
  for (const Value value : Elements(document)) {
    const bool nests = (value.is_document() || value.is_array()) && !value.document().empty();
    if (nests && NestsDeeperThan(value.document(), levels - 1)) return true;
  }
  return false;
}

}  // namespace gemel::document::bson
