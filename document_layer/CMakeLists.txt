gemel_library(USES base storage
  LIBRARIES archive::bson archive::decimal archive::icu archive::pcre2 archive::snappy
            archive::stemmer archive::xxhash archive::zlib archive::zstd shared::s2
            OpenSSL::Crypto)

set_source_files_properties(script/pool.cc PROPERTIES
  COMPILE_DEFINITIONS GEMEL_SCRIPT_WORKER="${PROJECT_BINARY_DIR}/gemel-script")

# Text indexes record which stemmer made them.
file(SHA256 "${GEMEL_stemmer_ARCHIVE}" stemmer_digest)
string(SUBSTRING "${stemmer_digest}" 0 12 stemmer_digest)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${GEMEL_stemmer_ARCHIVE}")
set_source_files_properties(index/key_version.cc PROPERTIES
  COMPILE_DEFINITIONS GEMEL_STEMMER_DIGEST="${stemmer_digest}")

# Abseil changes the layout of its B-trees when it detects the sanitizer, and S2 was built without
# it. The files are still instrumented.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  file(GLOB_RECURSE geometry geo/*.cc)
  set_source_files_properties(${geometry} PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS "-Wno-builtin-macro-redefined;-D__has_feature(name)=0;-DFMT_USE_CONSTEXPR=1")
endif()
