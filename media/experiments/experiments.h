// The five experiments of the study, as one workload:
//
//   fetch            whole descriptions, over several connections at once
//   read_field       one field of all descriptions
//   write            a new descriptor into each description
//   search_indexed   by colour and volume, through indexes
//   search_scan      the same, without them
//   map_reduce       over all the colour histograms
//
// Every answer is checked against the corpus itself, so stores that pass agree with one another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "client/target.h"
#include "media/store/terms.h"

namespace gemel::media {

/// Descriptions in memory, with the questions about them and their answers.
struct Corpus;

std::shared_ptr<const Corpus> GenerateCorpus(std::size_t scenes, std::uint64_t seed);

/// Whether there is an X3D or MPEG-7 file at or below `path`.
bool HoldsMedia(const std::string& path);

/// Throws at the first file that is refused. Below a folder, other kinds of XML are left out.
std::shared_ptr<const Corpus> ReadCorpus(const std::string& path, std::uint64_t seed,
                                         const std::function<void(const std::string&)>& notify);

std::int64_t SizeOf(const Corpus& corpus);
std::int64_t XmlBytesOf(const Corpus& corpus);

struct Step {
  std::string_view name;
  /// Returns how many operations it did. Throws on a wrong answer.
  std::function<std::int64_t()> run;
};

class Experiments {
 public:
  /// The target's database or keyspace must be unused, and is the caller's to drop.
  static std::unique_ptr<Experiments> On(const client::Target& target, const StorageTerms& terms,
                                         std::size_t connections,
                                         std::shared_ptr<const Corpus> corpus);
  /// The baseline: XPath over plain files in a temporary folder.
  static std::unique_ptr<Experiments> OnFiles(std::shared_ptr<const Corpus> corpus);

  virtual ~Experiments() = default;

  /// Returns the number of descriptions. `check_in` is called now and then, and may throw to stop.
  virtual std::int64_t Load(const std::function<void()>& check_in) = 0;
  /// For after Load. They may be run any number of times, in any order.
  virtual std::vector<Step> Steps() = 0;
  /// Reads a sample of descriptions and originals back whole, which is too slow to time.
  virtual void Audit() = 0;
};

}  // namespace gemel::media
