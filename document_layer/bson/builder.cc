#include "document_layer/bson/builder.h"

#include "document_layer/bson/decimal.h"
#include "document_layer/error.h"

namespace gemel::document::bson {

Builder& Builder::Add(std::string_view name, Value value) {
  if (value.missing()) return *this;
  StartField(value.type(), name);
  value.AppendPayload(bytes_);
  if (size_bytes() > kMaxSize) {
    Fail(Code::kBSONObjectTooLarge, "a document or array has grown past {} bytes", kMaxSize);
  }
  return *this;
}

Builder& Builder::AddFieldsOf(Document other) {
  const std::string_view bytes = other.bytes();
  bytes_.append(bytes.substr(kSizePrefix, bytes.size() - kSizePrefix - 1));
  return *this;
}

Builder& Builder::Push(Value value) {
  return Add(NextIndex(), value.missing() ? Value::Null() : value);
}

Document Builder::Finish() {
  finished_ = true;
  bytes_.push_back('\0');
  StoreLittle(&bytes_[start_], static_cast<std::uint32_t>(size_bytes()));
  return Document(&bytes_[start_]);
}

Builder Builder::Open(Type type, std::string_view name) {
  StartField(type, name);
  return Builder(bytes_);
}

void Builder::StartField(Type type, std::string_view name) {
  bytes_.push_back(static_cast<char>(type));
  bytes_.append(name).push_back('\0');
}

std::string& Arena::NewBuffer() {
  if (used_ == buffers_.size()) buffers_.push_back(std::make_unique<std::string>());
  std::string& buffer = *buffers_[used_++];
  buffer.clear();
  return buffer;
}

Value Arena::Keep(Value value) {
  if (value.content().empty()) return value;
  return {value.type(), NewBuffer().assign(value.content())};
}

Value Arena::Keep(const Decimal& number) { return Keep(Value(Type::kDecimal, number.bytes())); }

Value Arena::MakeBinary(Binary binary) {
  std::string& payload = NewBuffer();
  AppendLittle(payload, static_cast<std::uint32_t>(binary.data.size()));
  AppendLittle(payload, binary.subtype);
  return {Type::kBinary, payload.append(binary.data)};
}

Value Arena::MakeRegex(Regex regex) {
  std::string& payload = NewBuffer();
  payload.append(regex.pattern).push_back('\0');
  payload.append(regex.flags).push_back('\0');
  return {Type::kRegex, payload};
}

}  // namespace gemel::document::bson
