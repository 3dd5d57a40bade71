// Small X3D scenes drawn from a seed: a few coloured solids, and at times a viewpoint, a light, a
// texture, a second instance or an animation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace gemel::media {

/// The same seed gives the same files on every machine, and a longer run starts with a shorter one.
void GenerateScenes(std::size_t count, std::uint64_t seed,
                    const std::function<void(const std::string& name, std::string text)>& take);

}  // namespace gemel::media
