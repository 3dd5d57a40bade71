#include "storage/lmdb/tree.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/bytes.h"

namespace gemel::storage::lmdb {
namespace {

/// Calls `use(database, key)` with the place in LMDB of one entry of a node.
template <class Use>
int AtEntry(const Tree& tree, NodeId node, std::string_view entry, Use use) {
  if (node == kRootNode) return use(tree.root, ToValue(entry));
  return use(tree.branches, ToValue(BranchKey(node, entry)));
}

}  // namespace

std::string LinkEntry(std::string_view long_key) {
  return std::string(long_key.substr(0, kChunkSize)) + '\0';
}

std::string BranchKey(NodeId node, std::string_view entry) {
  std::string key;
  AppendBig(key, node);
  key.append(entry);
  return key;
}

std::string LastKey(MDB_txn* transaction, MDB_dbi database) {
  MDB_val key{};
  const CursorHandle cursor = OpenCursor(transaction, database);
  if (!Found(mdb_cursor_get(cursor.get(), &key, nullptr, MDB_LAST))) return {};
  return std::string(ToView(key));
}

std::optional<std::string_view> Tree::Get(std::string_view key) const {
  NodeId node = kRootNode;
  for (; key.size() > kChunkSize; key.remove_prefix(kChunkSize)) {
    const auto link = GetEntry(node, LinkEntry(key));
    if (!link) return std::nullopt;
    node = LoadBig<NodeId>(link->data());
  }
  return GetEntry(node, key);
}

std::optional<std::string_view> Tree::GetEntry(NodeId node, std::string_view entry) const {
  MDB_val value{};
  const int code = AtEntry(*this, node, entry, [&](MDB_dbi database, MDB_val key) {
    return mdb_get(transaction, database, &key, &value);
  });
  if (!Found(code)) return std::nullopt;
  return ToView(value);
}

MDB_cursor* Fingers::In(const Tree& tree) {
  if (by_root_.size() <= tree.root) by_root_.resize(tree.root + 1);
  CursorHandle& finger = by_root_[tree.root];
  if (!finger) finger = OpenCursor(tree.transaction, tree.root);
  return finger.get();
}

void TreeWriter::Put(std::string_view key, std::string_view value) {
  NodeId node = kRootNode;
  for (; key.size() > kChunkSize; key.remove_prefix(kChunkSize)) {
    const std::string link = LinkEntry(key);
    if (const auto child = tree_.GetEntry(node, link)) {
      node = LoadBig<NodeId>(child->data());
    } else {
      const NodeId new_child = UnusedNodeAfter(node);
      PutEntry(node, link, BranchKey(new_child, ""));
      node = new_child;
    }
  }
  PutEntry(node, key, value);
}

void TreeWriter::Erase(std::string_view key) {
  std::vector<std::pair<NodeId, std::string>> links;
  NodeId node = kRootNode;
  for (; key.size() > kChunkSize; key.remove_prefix(kChunkSize)) {
    links.emplace_back(node, LinkEntry(key));
    const auto child = tree_.GetEntry(node, links.back().second);
    if (!child) return;
    node = LoadBig<NodeId>(child->data());
  }
  if (!EraseEntry(node, key)) return;

  for (; !links.empty() && IsEmpty(node); links.pop_back()) {
    node = links.back().first;
    EraseEntry(node, links.back().second);
  }
}

void TreeWriter::PutEntry(NodeId node, std::string_view entry, std::string_view value) {
  const bool appends = node == kRootNode && entry > root_ceiling_;
  if (appends) root_ceiling_ = entry;
  MDB_val data = ToValue(value);
  ThrowIfFailed(AtEntry(tree_, node, entry, [&](MDB_dbi database, MDB_val key) {
    if (sum_ != nullptr) {
      if (!appends) TakeOutOfSum(database, key);
      sum_->Add(database, ToView(key), value);
    }
    if (node != kRootNode) return mdb_put(tree_.transaction, database, &key, &data, 0);
    return mdb_cursor_put(finger_, &key, &data, appends ? MDB_APPEND : 0);
  }));
}

bool TreeWriter::EraseEntry(NodeId node, std::string_view entry) {
  return Found(AtEntry(tree_, node, entry, [&](MDB_dbi database, MDB_val key) {
    if (sum_ != nullptr) TakeOutOfSum(database, key);
    if (node != kRootNode) return mdb_del(tree_.transaction, database, &key, nullptr);
    MDB_val value{};
    const int code = mdb_cursor_get(finger_, &key, &value, MDB_SET);
    return code == MDB_SUCCESS ? mdb_cursor_del(finger_, 0) : code;
  }));
}

// It leaves the finger on the key's page, so the write that follows need not descend again.
void TreeWriter::TakeOutOfSum(MDB_dbi database, MDB_val key) {
  MDB_val value{};
  const int code = database == tree_.root ? mdb_cursor_get(finger_, &key, &value, MDB_SET)
                                          : mdb_get(tree_.transaction, database, &key, &value);
  if (Found(code)) sum_->Remove(database, ToView(key), ToView(value));
}

bool TreeWriter::IsEmpty(NodeId node) const {
  const std::string prefix = BranchKey(node, "");
  MDB_val key = ToValue(prefix);
  const CursorHandle cursor = OpenCursor(tree_.transaction, tree_.branches);
  return !Found(mdb_cursor_get(cursor.get(), &key, nullptr, MDB_SET_RANGE)) ||
         !ToView(key).starts_with(prefix);
}

NodeId TreeWriter::UnusedNodeAfter(NodeId parent) const {
  // The parent may be new too, and have no entry yet.
  const std::string last = LastKey(tree_.transaction, tree_.branches);
  return std::max(parent, last.empty() ? kRootNode : LoadBig<NodeId>(last.data())) + 1;
}

}  // namespace gemel::storage::lmdb
