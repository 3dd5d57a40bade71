#include "transfer/write/output_file.h"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <system_error>

#include "base/files.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::transfer {

namespace fs = std::filesystem;

OutputFile::OutputFile(const std::string& path, bool overwrites)
    : path_(path), overwrites_(overwrites), file_(nullptr, gzclose) {
  // To zlib, T means that the bytes pass as they are, and x that the file must be new.
  const std::string mode = wide_column::ToLower(path).ends_with(".gz") ? "wbe" : "wbeT";
  if (path == "-") {
    path_ = "standard output";
    file_.reset(gzdopen(dup(STDOUT_FILENO), mode.c_str()));
  } else if (fs::exists(path_) && !fs::is_regular_file(path_)) {
    file_.reset(gzopen(path_.c_str(), mode.c_str()));
  } else {
    RequireFreeName();
    if (fs::is_symlink(path_)) path_ = fs::weakly_canonical(path_);
    draft_ = fmt::format("{}.{}.part", path_.string(), getpid());
    file_.reset(gzopen(draft_.c_str(), (mode + 'x').c_str()));
  }
  if (file_ == nullptr) Fail();
  if (!draft_.empty() && fs::exists(path_))
    fs::permissions(draft_, fs::status(path_).permissions());
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (!draft_.empty()) fs::remove(draft_, ignored);
}

void OutputFile::Write(std::string_view bytes) {
  if (gzfwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) Fail();
}

void OutputFile::Commit() {
  if (gzclose(file_.release()) != Z_OK) Fail();
  if (draft_.empty()) return;
  SyncPath(draft_);
  RequireFreeName();
  fs::rename(draft_, path_);
}

void OutputFile::RequireFreeName() const {
  if (overwrites_ || !fs::exists(path_)) return;
  throw std::runtime_error(path_.string() + " exists. Choose another name, or add --force.");
}

void OutputFile::Fail() const {
  throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
}

}  // namespace gemel::transfer
