// The series of preferred numbers to which $bucketAuto can round its boundaries: Renard's (ISO 3),
// those of resistors (IEC 60063), 1-2-5, and the powers of two.
#pragma once

#include <string_view>
#include <vector>

#include "document_layer/bson/builder.h"

namespace gemel::document {

class Granularity {
 public:
  /// Fails if there is no series of this name.
  explicit Granularity(std::string_view name);

  // The next member of the series, strictly above or below. Zero stays zero. The number must be
  // finite and not negative.
  bson::Value Above(bson::Value number, bson::Arena& arena) const {
    return Next(number, true, arena);
  }
  bson::Value Below(bson::Value number, bson::Arena& arena) const {
    return Next(number, false, arena);
  }

 private:
  bson::Value Next(bson::Value number, bool upwards, bson::Arena& arena) const;

  /// One power of ten's worth; the series repeats in every other. Empty for the powers of two.
  std::vector<double> decade_;
};

}  // namespace gemel::document
