gemel_library(USES base client server embed LIBRARIES archive::edit archive::icu)
