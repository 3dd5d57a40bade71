// What came of one statement, as text that is not laid out yet.
//
// All of it is valid UTF-8 without control characters, but for the line breaks of messages and
// documents. Stored bytes that would break this rule are written as escapes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gemel::shell {

/// kShell is for what the shell does itself, such as TRACING ON and the cluster's controls.
enum class Language { kDocuments, kCql, kHbase, kShell };

struct Table {
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
};

struct Failure {
  /// As the server names it, such as "DuplicateKey" or "Unavailable"; or "SyntaxError".
  std::string name;
  std::string message;
  /// In bytes from the start of the statement, if the cause has a place.
  std::optional<std::size_t> offset;
  /// May be empty.
  std::string hint;
};

struct TraceLine {
  /// Such as "node2" or "shard1". Empty if there is only one.
  std::string node;
  /// Since the request began. The lines of a document query have no time of their own.
  std::optional<std::int64_t> microseconds;
  std::string activity;
};

struct Outcome {
  Language language = Language::kShell;
  std::string message;
  /// Each in mongosh's notation.
  std::vector<std::string> documents;
  std::optional<Table> table;
  /// The statement `it` gives the next page.
  bool has_more = false;
  std::vector<std::string> warnings;
  /// Empty unless tracing is on. A request that failed may have one too.
  std::vector<TraceLine> trace;
  std::optional<Failure> failure;
  /// It was `exit` or `quit`.
  bool asks_to_leave = false;
};

}  // namespace gemel::shell
