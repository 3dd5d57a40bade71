gemel_library(USES base client instance LIBRARIES archive::csv archive::xxhash nlohmann_json::nlohmann_json)
