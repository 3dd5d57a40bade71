#include "bench/input/records.h"

#include "base/random.h"
#include "document_layer/bson/builder.h"

namespace gemel::bench {
namespace bson = document::bson;

Records GenerateRecords(std::size_t count, std::uint64_t seed) {
  constexpr int kTexts = 10;
  constexpr std::size_t kLetters = 100;
  constexpr std::uint64_t kAmounts = 1000;

  SeededRandom random(seed);
  Records records(count);
  for (std::string& record : records) {
    bson::Builder fields(record);
    fields.Add("amount", static_cast<std::int64_t>(random.Below(kAmounts)));
    for (int i = 0; i < kTexts; ++i) {
      std::string text = random.Bytes(kLetters);
      for (char& byte : text) byte = static_cast<char>('a' + static_cast<unsigned char>(byte) % 26);
      fields.Add("text" + std::to_string(i), text);
    }
  }
  return records;
}

}  // namespace gemel::bench
