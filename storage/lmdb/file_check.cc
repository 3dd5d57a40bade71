#include "storage/lmdb/file_check.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "storage/checking.h"
#include "storage/lmdb/entry_sum.h"
#include "storage/random_access_file.h"

namespace gemel::storage::lmdb {
namespace fs = std::filesystem;

namespace {

// The layouts of version 1 of LMDB's file, on a 64-bit machine.

using PageNumber = std::uint64_t;
constexpr PageNumber kNoPage = UINT64_MAX;

enum PageKind : std::uint16_t { kBranch = 1, kLeaf = 2, kOverflow = 4, kMeta = 8 };

/// The offsets of the nodes follow it, up to `lower`. The nodes fill the page from `upper` on.
struct PageHeader {
  PageNumber number;
  std::uint16_t unused;
  std::uint16_t kind;
  std::uint16_t lower;
  std::uint16_t upper;

  std::uint64_t overflow_pages() const { return lower | std::uint64_t{upper} << 16; }
};

enum NodeKind : std::uint16_t { kPlain = 0, kInOverflow = 1, kDatabase = 2 };

/// The key follows it, and then in a leaf the value or the number of its first overflow page.
struct NodeHeader {
  std::uint32_t value_size;
  std::uint16_t kind;
  std::uint16_t key_size;

  PageNumber child() const { return value_size | PageNumber{kind} << 32; }
};

struct TreeRecord {
  std::uint32_t page_bytes;  // Only in that of the free list.
  std::uint16_t flags;
  std::uint16_t depth;
  std::array<std::uint64_t, 3> pages_of_each_kind;
  std::uint64_t entries;
  PageNumber root;
};

struct MetaPage {
  PageHeader header;
  std::uint32_t magic;
  std::uint32_t version;
  std::uint64_t map_address;
  std::uint64_t map_bytes;
  TreeRecord free_list;
  TreeRecord databases;
  PageNumber last_page;
  std::uint64_t transaction;
};

constexpr std::uint32_t kMagic = 0xBEEFC0DE;
constexpr std::uint16_t kGreatestDepth = 32;

/// Becomes a StorageError where the file's name is known.
class Damage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class Layout>
Layout Read(std::string_view bytes, std::size_t at = 0) {
  if (at > bytes.size() || bytes.size() - at < sizeof(Layout)) {
    throw Damage("it is cut short, or points past the end of a page");
  }
  Layout layout;
  std::memcpy(&layout, bytes.data() + at, sizeof layout);
  return layout;
}

struct MetaPages {
  MetaPage newer;
  MetaPage older;
};

MetaPages ReadMetaPages(std::string_view file) {
  const auto first = Read<MetaPage>(file);
  const std::size_t page_bytes = first.free_list.page_bytes;
  const std::array both{first, Read<MetaPage>(file, page_bytes)};
  for (PageNumber number = 0; number < kMetaPages; ++number) {
    const MetaPage& meta = both.at(number);
    const bool is_in_turn = meta.transaction % kMetaPages == number || meta.transaction == 0;
    if (meta.header.number != number || meta.header.kind != kMeta || meta.magic != kMagic ||
        meta.version != 1 || meta.free_list.page_bytes != page_bytes ||
        !std::has_single_bit(page_bytes) || !is_in_turn) {
      throw Damage(fmt::format("page {} is not a meta page", number));
    }
  }
  const bool second_is_newer = both[1].transaction > both[0].transaction;
  const MetaPages metas{both.at(second_is_newer), both.at(!second_is_newer)};
  if (metas.newer.transaction - metas.older.transaction > 1) {
    throw Damage("its meta pages are not of two commits in a row");
  }
  return metas;
}

/// Walks the trees of one meta page.
class Walker {
 public:
  using Visit = std::function<void(NodeKind, std::string_view key, std::string_view value)>;

  Walker(std::string_view file, const MetaPage& meta)
      : file_(file), meta_(meta), page_bytes_(meta.free_list.page_bytes) {
    // Free pages at the end may never have been written, but then the free list names each.
    if (meta.last_page < kMetaPages - 1 || meta.last_page > file.size() / sizeof(PageNumber)) {
      throw Damage("it is far shorter than its meta page says");
    }
    is_used_.resize(meta.last_page + 1);
  }

  /// Visits the entries in order, and must not be called from `visit`.
  void Walk(const TreeRecord& tree, std::uint16_t flags, const Visit& visit) {
    if (tree.flags != flags || tree.depth > kGreatestDepth ||
        (tree.root == kNoPage) != (tree.depth == 0)) {
      throw Damage("the record of a tree is not valid");
    }
    has_integer_keys_ = flags == MDB_INTEGERKEY;
    last_key_ = {};
    entries_ = 0;
    if (tree.root != kNoPage) WalkPage(tree.root, tree.depth, visit);
    if (entries_ != tree.entries) {
      throw Damage(
          fmt::format("a tree has {} entries, and should have {}", entries_, tree.entries));
    }
  }

  /// Each entry is a commit's number, and the count and numbers of the pages that it freed.
  void WalkFreeList() {
    Walk(meta_.free_list, MDB_INTEGERKEY, [this](NodeKind, auto commit, std::string_view pages) {
      Require(Read<std::uint64_t>(commit) <= meta_.transaction, "has free pages of no commit");
      const auto count = Read<std::uint64_t>(pages);
      PageNumber before = kNoPage;
      for (std::uint64_t i = 1; i <= count; ++i) {
        const auto number = Read<PageNumber>(pages, i * sizeof(PageNumber));
        Require(number < std::exchange(before, number), "has free pages out of order");
        Use(number);
      }
    });
    for (PageNumber number = file_.size() / page_bytes_; number < is_used_.size(); ++number) {
      if (!is_used_[number]) throw Damage("it is shorter than its meta page says");
    }
  }

 private:
  void Require(bool holds, std::string_view otherwise) const {
    if (!holds) [[unlikely]] {
      throw Damage(fmt::format("page {} {}", current_, otherwise));
    }
  }

  void Use(PageNumber number) {
    Require(number >= kMetaPages && number < is_used_.size(), "leads to no page");
    Require(!is_used_[number], "leads to a page that has another use");
    is_used_[number] = true;
  }

  /// The page and all that follows it.
  std::string_view Enter(PageNumber number, PageKind kind) {
    Use(number);
    current_ = number;
    Require(number < file_.size() / page_bytes_, "is missing, since the file is cut short");
    const std::string_view bytes = file_.substr(number * page_bytes_);
    const auto header = Read<PageHeader>(bytes);
    Require(header.number == number && header.kind == kind, "is not the page that it should be");
    return bytes;
  }

  void WalkPage(PageNumber number, int height, const Visit& visit) {
    const bool is_leaf = height == 1;
    const std::string_view page = Enter(number, is_leaf ? kLeaf : kBranch).substr(0, page_bytes_);
    const auto header = Read<PageHeader>(page);
    Require(header.lower > sizeof header && header.lower % 2 == 0 && header.lower <= header.upper,
            "has a bad header");

    std::size_t node_bytes = 0;
    for (std::size_t at = sizeof header; at < header.lower; at += sizeof(std::uint16_t)) {
      const std::size_t offset = Read<std::uint16_t>(page, at);
      const auto node = Read<NodeHeader>(page, offset);
      const std::size_t value_bytes = node.kind == kInOverflow ? sizeof number : node.value_size;
      const std::size_t size = sizeof node + node.key_size + (is_leaf ? value_bytes : 0);
      Require(offset >= header.upper && size <= page.size() - offset, "has an entry out of bounds");
      node_bytes += size + size % 2;

      const std::string_view key = page.substr(offset + sizeof node, node.key_size);
      if (is_leaf) {
        VisitEntry(node, key, page.substr(offset + sizeof node + key.size(), value_bytes), visit);
      } else {
        // A branch's first key is never read.
        if (at > sizeof header) Pass(key, /*is_of_branch=*/true);
        WalkPage(node.child(), height - 1, visit);
      }
      current_ = number;
    }
    Require(header.upper + node_bytes == page.size(), "has lost or gained bytes");
  }

  void VisitEntry(const NodeHeader& node, std::string_view key, std::string_view value,
                  const Visit& visit) {
    Require(node.kind <= kDatabase, "has an entry of no known kind");
    Pass(key, /*is_of_branch=*/false);
    ++entries_;
    if (node.kind != kInOverflow) return visit(static_cast<NodeKind>(node.kind), key, value);

    const auto first = Read<PageNumber>(value);
    const std::string_view pages = Enter(first, kOverflow);
    const std::uint64_t count = Read<PageHeader>(pages).overflow_pages();
    const std::size_t end = sizeof(PageHeader) + node.value_size;
    Require(end <= count * page_bytes_ && count * page_bytes_ <= pages.size(),
            "begins a value that is cut short");
    for (std::uint64_t i = 1; i < count; ++i) Use(first + i);
    visit(kPlain, key, pages.substr(sizeof(PageHeader), node.value_size));
  }

  /// Keys only ever grow, except that a branch's key may be that of the entry after it.
  void Pass(std::string_view key, bool is_of_branch) {
    Require(has_integer_keys_ ? key.size() == sizeof(std::uint64_t) : !key.empty(),
            "has a bad key");
    const std::strong_ordering order =
        has_integer_keys_ && !last_key_.empty()
            ? Read<std::uint64_t>(last_key_) <=> Read<std::uint64_t>(key)
            : last_key_ <=> key;
    Require(std::is_lt(order) || (std::is_eq(order) && last_was_of_branch_ && !is_of_branch),
            "has a key out of order");
    last_key_ = key;
    last_was_of_branch_ = is_of_branch;
  }

  std::string_view file_;
  const MetaPage& meta_;
  std::size_t page_bytes_;
  std::vector<bool> is_used_;
  PageNumber current_ = 0;

  // Of the tree that is being walked.
  bool has_integer_keys_ = false;
  std::string_view last_key_;
  bool last_was_of_branch_ = false;
  std::uint64_t entries_ = 0;
};

struct DatabaseList {
  std::vector<std::pair<std::string_view, TreeRecord>> databases;
  std::optional<StoredSum> sum;
};

DatabaseList ReadDatabaseList(Walker& walker, const MetaPage& meta) {
  DatabaseList list;
  walker.Walk(meta.databases, 0, [&](NodeKind kind, std::string_view name, std::string_view value) {
    if (kind == kDatabase && value.size() == sizeof(TreeRecord)) {
      list.databases.emplace_back(name, Read<TreeRecord>(value));
    } else if (kind == kPlain && name == kSumKey && value.size() == sizeof(StoredSum)) {
      list.sum = Read<StoredSum>(value);
    } else {
      throw Damage("its list of databases has a stray entry");
    }
  });
  return list;
}

/// Zero if that cannot be read, which harms nothing.
std::uint64_t VersionOfSum(std::string_view file, const MetaPage& meta) try {
  Walker walker(file, meta);
  return ReadDatabaseList(walker, meta).sum.value_or(StoredSum()).version;
} catch (const Damage&) {
  return 0;
}

FileFacts CheckBytes(std::string_view file) {
  const MetaPages metas = ReadMetaPages(file);
  Walker walker(file, metas.newer);
  const DatabaseList list = ReadDatabaseList(walker, metas.newer);

  FileFacts facts{.has_databases = !list.databases.empty()};
  for (const auto& [name, tree] : list.databases) {
    const std::uint64_t hash_of_name = HashOfName(name);
    walker.Walk(tree, 0, [&](NodeKind kind, std::string_view key, std::string_view value) {
      if (kind != kPlain) throw Damage("an entry is marked as a database");
      facts.sum_of_entries += HashOfEntry(hash_of_name, key, value);
    });
  }
  walker.WalkFreeList();

  if (list.sum && list.sum->sum != facts.sum_of_entries) {
    throw Damage("its entries do not match their checksum");
  }
  // Both commits are whole, so only this shows that damage has changed which is the newer.
  if (VersionOfSum(file, metas.older) > list.sum.value_or(StoredSum()).version) {
    throw Damage("its last commit is marked as the one before");
  }
  return facts;
}

}  // namespace

FileFacts CheckDataFile(const fs::path& file) try {
  if (!fs::exists(file) || fs::is_empty(file)) return {};
  return CheckBytes(RandomAccessFile(file, O_RDONLY).Map().bytes());
} catch (const Damage& damage) {
  FailAsDamaged(file, damage.what());
}

void DisownOlderMetaPage(const fs::path& file) try {
  const RandomAccessFile open_file(file, O_RDWR);
  MetaPage older = ReadMetaPages(open_file.Map().bytes()).older;
  older.databases.root = kNoPage;
  open_file.WriteAt(older.header.number * older.free_list.page_bytes,
                    {reinterpret_cast<const char*>(&older), sizeof older});
  open_file.Sync();
} catch (const std::runtime_error& failure) {
  // It is likely, on a disk that is failing. The next commit overwrites the page in any case.
  std::fprintf(stderr, "gemel: a meta page was not cleared: %s\n", failure.what());
}

}  // namespace gemel::storage::lmdb
