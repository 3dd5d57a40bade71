#include "storage/ledger.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "storage/checking.h"

namespace gemel::storage {
namespace {

constexpr std::size_t kLineBytes = 64;

std::string LineOf(const Ledger::Entry& entry) {
  std::string line;
  if (!entry.log.empty()) {
    line = fmt::format("{:<20} {:>15} {:016x}", entry.log, entry.bytes, entry.mark);
    line += fmt::format(" {:08x}", XXH32(line.data(), line.size(), 0));
  }
  line.resize(kLineBytes - 1, ' ');
  return line + '\n';
}

}  // namespace

Ledger::Ledger(const std::filesystem::path& folder) : path_(folder / kLedgerFile) {
  if (!std::filesystem::exists(path_)) return;
  const RandomAccessFile file(path_, O_RDONLY);
  const std::string text = file.ReadAt(0, file.Size());
  for (std::size_t at = 0; at < text.size(); at += kLineBytes) {
    const std::string line = text.substr(at, kLineBytes);
    Entry& entry = entries_.emplace_back();
    // A power cut may leave zeros where the file has grown.
    if (line.find_first_not_of('\0') == std::string::npos) continue;
    std::istringstream(line) >> entry.log >> entry.bytes >> std::hex >> entry.mark;
    if (line != LineOf(entry)) FailAsDamaged(path_, "it holds no data, and may be removed");
  }
}

const Ledger::Entry* Ledger::Find(std::string_view log) const {
  const auto found = std::ranges::find(entries_, log, &Entry::log);
  return found == entries_.end() ? nullptr : &*found;
}

void Ledger::Note(Entry entry) {
  const Entry* line = Find(entry.log);
  if (line == nullptr) line = Find("");
  if (line == nullptr) line = &entries_.emplace_back();
  WriteLine(line - entries_.data(), std::move(entry));
}

void Ledger::Forget(std::string_view log) {
  const Entry* line = Find(log);
  if (line == nullptr) return;
  WriteLine(line - entries_.data(), {});
  file_->Sync();
}

void Ledger::WriteLine(std::size_t number, Entry entry) {
  if (!file_) file_.emplace(path_, O_WRONLY | O_CREAT);
  file_->WriteAt(number * kLineBytes, LineOf(entry));
  entries_[number] = std::move(entry);
}

std::string Ledger::TextOf(std::span<const Entry> entries) {
  std::string text;
  for (const Entry& entry : entries) text += LineOf(entry);
  return text;
}

}  // namespace gemel::storage
