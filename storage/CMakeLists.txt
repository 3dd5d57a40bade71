gemel_library(USES base LIBRARIES archive::lmdb archive::rocksdb)
