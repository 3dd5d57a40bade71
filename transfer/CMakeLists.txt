gemel_library(USES base client LIBRARIES archive::expat archive::zlib)
