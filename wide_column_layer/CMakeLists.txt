gemel_library(USES base storage
  LIBRARIES archive::gmpxx nlohmann_json::nlohmann_json archive::xxhash
    archive::mpfr archive::icu archive::lz4 archive::snappy archive::zlib OpenSSL::Crypto
    archive::pcre2 archive::thrift)

# Thrift's compiler writes the gateway's encoders and its dispatcher. hbase/gateway/thrift.h includes them.
set(idl "${CMAKE_CURRENT_SOURCE_DIR}/hbase/gateway/hbase.thrift")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/include/hbase_thrift")
set(sources "${generated}/Hbase.cpp" "${generated}/hbase_types.cpp")
file(MAKE_DIRECTORY "${generated}")
add_custom_command(OUTPUT ${sources} "${generated}/Hbase.h" "${generated}/hbase_types.h"
  COMMAND "${GEMEL_THRIFT}" --gen cpp:no_skeleton,no_default_operators,moveable_types
    -out "${generated}" "${idl}"
  DEPENDS "${idl}" VERBATIM)
add_custom_target(gemel_hbase_thrift DEPENDS ${sources})
add_dependencies(gemel_wide_column_layer gemel_hbase_thrift)
target_sources(gemel_wide_column_layer PRIVATE ${sources})
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-w;-O1")

# Thrift's headers cast a byte from the wire to an enum, and only then see whether it is one.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*undefined")
  file(GLOB gateway hbase/gateway/*.cc)
  set_property(SOURCE ${sources} ${gateway} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=enum)
endif()
