gemel_library(USES base client LIBRARIES archive::pugixml archive::zlib archive::icu)
