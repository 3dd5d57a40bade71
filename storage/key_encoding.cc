#include "storage/key_encoding.h"

#include <bit>
#include <cstdint>

namespace gemel::storage {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

}  // namespace

void AppendKeyDouble(std::string& key, double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  AppendBig(key, (bits & kSignBit) != 0 ? ~bits : bits ^ kSignBit);
}

void AppendKeyBytes(std::string& key, std::string_view bytes) {
  for (auto zero = bytes.find('\0'); zero != std::string_view::npos; zero = bytes.find('\0')) {
    key.append(bytes.substr(0, zero + 1)).push_back('\xff');
    bytes.remove_prefix(zero + 1);
  }
  key.append(bytes).append(2, '\0');
}

void InvertKeyFrom(std::string& key, std::size_t part_start) {
  for (std::size_t i = part_start; i < key.size(); ++i) key[i] = static_cast<char>(~key[i]);
}

double KeyReader::ReadDouble(Order order) {
  const auto bits = ReadInteger<std::uint64_t>(order);
  return std::bit_cast<double>((bits & kSignBit) != 0 ? bits ^ kSignBit : ~bits);
}

std::string KeyReader::ReadBytes(Order order) {
  const char zero = order == Order::kAscending ? '\0' : '\xff';
  std::string bytes;
  for (bool ended = false; !ended;) {
    const std::size_t at = rest_.find(zero);
    Check(at != std::string_view::npos && at + 1 < rest_.size(), "bytes in a key have an end");
    ended = rest_[at + 1] == zero;
    bytes.append(rest_.substr(0, ended ? at : at + 1));
    rest_.remove_prefix(at + 2);
  }
  if (order == Order::kDescending) InvertKeyFrom(bytes, 0);
  return bytes;
}

}  // namespace gemel::storage
