// One node's own copies of keys, and its notes of whom it holds some of them for.
//
//   FF 'k' 'e'                      the epoch (4)
//   FF 'k' 'r' namespace 00 key     Versions
//   FF 'v' node (4) namespace 00 key   a hint: this node stood in for that one
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster_sim/kernel/process.h"
#include "cluster_sim/key_value/versions.h"

namespace gemel::sim {

struct Record {
  /// The namespace, a zero byte and the key. This is also what is hashed.
  std::string name;
  Versions versions;
};

class Shelf {
 public:
  explicit Shelf(Process& process) : process_(process) {}

  /// Empty if this node has never heard of the key.
  Versions Get(std::string_view name) const;
  /// Returns whether the record had any news.
  bool Merge(const Record& record);
  /// Makes a new version, and returns all that the key now holds here.
  Versions Issue(const std::string& name, int copies, const VectorClock& context,
                 std::optional<std::string> value);
  void Erase(const std::string& name);

  /// Visits the records whose names come after `after`, until `visit` returns false. It must not
  /// write. Returns whether there were none left.
  bool Visit(std::string_view after, const std::function<bool(Record)>& visit) const;

  struct Hint {
    NodeId owner;
    std::string name;
  };
  void AddHint(const Hint& hint);
  void RemoveHint(const Hint& hint);
  std::vector<Hint> Hints() const;

 private:
  std::uint32_t Epoch() const;
  std::string Issuer() const;

  Process& process_;
};

}  // namespace gemel::sim
