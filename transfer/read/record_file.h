// The way in to the readers: a file of records, in whichever format.
#pragma once

#include <string>
#include <vector>

#include "transfer/read/reader.h"
#include "transfer/read/text_input.h"

namespace gemel::transfer {

class RecordFile {
 public:
  /// Opens nothing yet. The path "-" is standard input. `options` must outlive it. `on_read` is as
  /// for TextInput.
  RecordFile(const std::string& path, const ReadOptions& options, const Notify& notify,
             std::function<void(double)> on_read);

  const std::string& name() const { return name_; }

  /// May be called again, unless `is_last_pass`. Throws BadFile.
  void Read(const RecordHandler& handler, bool is_last_pass);

 private:
  std::unique_ptr<Reader> MakeReader();

  std::string name_;
  const ReadOptions& options_;
  Notify notify_;
  TextInput input_;
  std::unique_ptr<Reader> reader_;
};

/// A folder stands for the files below it that have a format's extension, in order of name.
std::vector<std::string> FilesAt(const std::string& path, const Notify& notify);

/// Every record of a file or folder, each as BSON bytes, for those who need them all in memory.
/// Throws at the first bad record, and if there is no record at all.
std::vector<std::string> ReadRecords(const std::string& path, const Notify& notify);

}  // namespace gemel::transfer
