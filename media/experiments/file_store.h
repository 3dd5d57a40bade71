// The study's baseline: no database, only a folder of XML files and XPath. Every question parses
// each file that it concerns. Nothing is synced, and the folder goes with the store.
#pragma once

#include <memory>

#include "media/store/store.h"

namespace gemel::media {

std::unique_ptr<Store> OpenFileStore();

}  // namespace gemel::media
