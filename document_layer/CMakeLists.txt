gemel_library(USES base storage LIBRARIES archive::bson archive::decimal archive::pcre2)
