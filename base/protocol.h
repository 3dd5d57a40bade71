#pragma once

namespace gemel {

enum class Protocol { kMongodb, kCql };

}  // namespace gemel
