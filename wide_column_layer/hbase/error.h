// The model's one error type. HBase has no codes: clients look for the name of a Java exception in
// the message, so each message starts with that name, and goes on in Gemel's own words.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace gemel::hbase {

struct JavaException {
  std::string_view name;

  bool operator==(const JavaException&) const = default;
};

inline constexpr JavaException kIllegalArgument{"java.lang.IllegalArgumentException"};
inline constexpr JavaException kIoException{"java.io.IOException"};
inline constexpr JavaException kDoNotRetry{"org.apache.hadoop.hbase.DoNotRetryIOException"};
inline constexpr JavaException kNoSuchNamespace{
    "org.apache.hadoop.hbase.NamespaceNotFoundException"};
inline constexpr JavaException kTableExists{"org.apache.hadoop.hbase.TableExistsException"};
inline constexpr JavaException kTableNotFound{"org.apache.hadoop.hbase.TableNotFoundException"};
inline constexpr JavaException kTableNotEnabled{"org.apache.hadoop.hbase.TableNotEnabledException"};
inline constexpr JavaException kTableNotDisabled{
    "org.apache.hadoop.hbase.TableNotDisabledException"};
inline constexpr JavaException kNotServingRegion{
    "org.apache.hadoop.hbase.NotServingRegionException"};
inline constexpr JavaException kRetriesExhausted{
    "org.apache.hadoop.hbase.client.RetriesExhaustedException"};
inline constexpr JavaException kNoSuchFamily{
    "org.apache.hadoop.hbase.regionserver.NoSuchColumnFamilyException"};

class Error : public std::runtime_error {
 public:
  template <class... Args>
  Error(JavaException kind, fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(
            fmt::format("{}: {}", kind.name, fmt::format(message, std::forward<Args>(args)...))),
        kind_(kind) {}

  JavaException kind() const { return kind_; }

 private:
  JavaException kind_;
};

}  // namespace gemel::hbase
