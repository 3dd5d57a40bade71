gemel_library(USES base LIBRARIES archive::lmdb archive::rocksdb archive::xxhash nlohmann_json::nlohmann_json)
