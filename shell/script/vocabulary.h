// The words by which a statement's language is known, and which the Tab key offers.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

namespace gemel::shell {

// clang-format off
inline constexpr std::string_view kCqlVerbs[] = {
    "alter", "begin", "create", "delete", "desc", "describe", "drop", "grant", "insert", "list",
    "revoke", "select", "truncate", "update"};

inline constexpr std::string_view kCqlKeywords[] = {
    "allow", "and", "apply", "batch", "by", "clustering", "contains", "count", "distinct", "exists",
    "filtering", "from", "group", "if", "in", "index", "into", "json", "key", "keyspace",
    "keyspaces", "limit", "materialized", "not", "on", "order", "primary", "replication", "set",
    "static", "table", "tables", "timestamp", "token", "ttl", "type", "using", "values", "view",
    "where", "with", "writetime"};

/// With some that are only recognised in order to be refused by name.
inline constexpr std::string_view kHbaseVerbs[] = {
    "alter", "append", "compact", "count", "create", "create_namespace", "delete", "deleteall",
    "desc", "describe", "disable", "disable_all", "drop", "drop_all", "enable", "enable_all",
    "exists", "flush", "get", "get_counter", "incr", "is_disabled", "is_enabled", "list",
    "major_compact", "put", "scan", "split", "truncate"};

/// Likewise. The server's controls are statements of the shell too.
inline constexpr std::string_view kShellVerbs[] = {
    "capture", "connect", "consistency", "copy", "ctl", "exit", "expand", "help", "it", "login",
    "nodetool", "paging", "quit", "serial", "show", "source", "tracing", "use"};
// clang-format on

inline bool IsOneOf(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace gemel::shell
