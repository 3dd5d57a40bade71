gemel_library(LIBRARIES Threads::Threads)
target_include_directories(gemel_base SYSTEM PRIVATE "${GEMEL_asio_HEADERS}")
target_compile_definitions(gemel_base PUBLIC GEMEL_VERSION="${PROJECT_VERSION}")

# The kernel's header and the C library's both define sched_param.
set_source_files_properties(scheduling.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
