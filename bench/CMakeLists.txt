gemel_library(USES base client transfer cluster_sim instance LIBRARIES archive::xxhash nlohmann_json::nlohmann_json)
