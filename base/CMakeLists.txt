gemel_library(LIBRARIES Threads::Threads)
target_include_directories(gemel_base SYSTEM PRIVATE "${GEMEL_asio_HEADERS}")
target_compile_definitions(gemel_base PUBLIC GEMEL_VERSION="${PROJECT_VERSION}")
