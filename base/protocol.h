#pragma once

namespace gemel {

enum class Protocol { kMongodb, kCql, kHbase };

}  // namespace gemel
