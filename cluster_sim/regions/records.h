// Structs as bytes, for the disks of the master and of the shared storage. A struct lists its
// fields once, in `void Fields(auto& coder)`, for both directions.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "cluster_sim/kernel/process.h"
#include "cluster_sim/regions/messages.h"
#include "storage/key_encoding.h"

namespace gemel::sim::regions {

class RecordWriter {
 public:
  void Integer(std::integral auto& number) { storage::AppendKeyInteger(bytes, number); }
  void Text(std::string& text) { storage::AppendKeyBytes(bytes, text); }

  std::string bytes;
};

class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) : reader_(bytes) {}

  template <std::integral T>
  void Integer(T& number) {
    number = reader_.ReadInteger<T>();
  }
  void Text(std::string& text) { text = reader_.ReadBytes(); }

 private:
  storage::KeyReader reader_;
};

/// Writes or reads each of the values, as `coder` does.
template <class Coder, class Value, class... More>
void Code(Coder& coder, Value& value, More&... more) {
  if constexpr (std::integral<Value>) {
    coder.Integer(value);
  } else if constexpr (std::same_as<Value, std::string>) {
    coder.Text(value);
  } else if constexpr (requires { value.has_value(); }) {
    std::uint8_t is_there = value.has_value();
    coder.Integer(is_there);
    if (is_there != 0) Code(coder, value ? *value : value.emplace());
  } else if constexpr (requires { value.resize(0); }) {
    std::size_t size = value.size();
    coder.Integer(size);
    value.resize(size);
    for (auto& element : value) Code(coder, element);
  } else if constexpr (std::same_as<Value, hbase::Mutation>) {
    Code(coder, value.column, value.value);
  } else {
    value.Fields(coder);
  }
  (Code(coder, more), ...);
}

template <class Record>
void SaveRecord(Process& process, std::string_view key, Record& record) {
  RecordWriter writer;
  Code(writer, record);
  process.Put(key, writer.bytes);
}

/// One made by default if there is none.
template <class Record>
Record LoadRecord(Process& process, std::string_view key) {
  Record record{};
  if (const auto bytes = process.disk().Get(storage::kDefaultSpace, key)) {
    RecordReader reader(*bytes);
    Code(reader, record);
  }
  return record;
}

}  // namespace gemel::sim::regions
