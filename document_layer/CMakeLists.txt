gemel_library(USES base storage
  LIBRARIES archive::bson archive::decimal archive::icu archive::pcre2 archive::snappy
            archive::stemmer archive::xxhash archive::zlib archive::zstd shared::s2
            OpenSSL::Crypto)
