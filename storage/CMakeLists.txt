gemel_library(USES base LIBRARIES archive::lmdb archive::rocksdb nlohmann_json::nlohmann_json)
