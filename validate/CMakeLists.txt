gemel_library(USES base client instance)
