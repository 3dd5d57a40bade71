// Writes BSON at the end of a string, so that a reply or a record is built where it will be used.
//
// A builder's scope is its document: the constructor leaves room for the size and the destructor,
// or Finish, fills it in. While an inner builder is open, the outer one must not be used.
//
//   std::string bytes;
//   Builder reply(bytes);
//   reply.Add("n", 1);
//   reply.OpenArray("tags").Push("a").Push("b");
//   Document done = reply.Finish();
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "document_layer/bson/value.h"

namespace gemel::document::bson {

/// Builds a document with Add and Open..., or an array with Push.... No value that is added may
/// point into the string that is being written.
class Builder {
 public:
  /// Far more than can be stored or sent. It stops a small request from filling memory.
  static constexpr std::size_t kMaxSize = 8 * kMaxDocumentSize;

  explicit Builder(std::string& bytes) : bytes_(bytes), start_(bytes.size()) {
    bytes.append(kSizePrefix, '\0');
  }
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder() {
    if (!finished_) Finish();
  }

  /// Adds nothing if the value is missing. The name must hold no zero byte.
  Builder& Add(std::string_view name, Value value);
  Builder& Add(const Field& field) {
    bytes_.append(field.bytes);
    return *this;
  }
  Builder& AddFieldsOf(Document other);
  Builder OpenDocument(std::string_view name) { return Open(Type::kDocument, name); }
  Builder OpenArray(std::string_view name) { return Open(Type::kArray, name); }

  /// A missing value becomes null, since an array has no gaps.
  Builder& Push(Value value);
  Builder PushDocument() { return Open(Type::kDocument, NextIndex()); }
  Builder PushArray() { return Open(Type::kArray, NextIndex()); }

  /// The view lasts until the string changes.
  Document Finish();
  Value FinishArray() { return Value::Array(Finish()); }

  std::size_t size_bytes() const { return bytes_.size() - start_; }
  std::size_t pushed() const { return pushed_; }

 private:
  Builder Open(Type type, std::string_view name);
  void StartField(Type type, std::string_view name);
  std::string NextIndex() { return std::to_string(pushed_++); }

  std::string& bytes_;
  std::size_t start_;
  std::uint32_t pushed_ = 0;
  bool finished_ = false;
};

/// A home for values that are computed. Reset frees them all at once but keeps the memory, so work
/// that repeats for each document soon stops allocating.
class Arena {
 public:
  /// An empty string that stays where it is until Reset.
  std::string& NewBuffer();

  /// A copy of `value` that lasts until Reset.
  Value Keep(Value value);
  Value Keep(const Decimal& number);
  Value MakeBinary(Binary binary);
  Value MakeRegex(Regex regex);

  /// A tally for callers that limit how much is made between resets. Returns the total so far.
  std::size_t Charge(std::size_t bytes) { return charged_ += bytes; }

  void Reset() {
    if (charged_ > kMaxKeptBytes) buffers_.clear();
    used_ = charged_ = 0;
  }

 private:
  static constexpr std::size_t kMaxKeptBytes = 1 << 20;

  std::vector<std::unique_ptr<std::string>> buffers_;
  std::size_t used_ = 0;
  std::size_t charged_ = 0;
};

}  // namespace gemel::document::bson
