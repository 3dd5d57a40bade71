# Finds the system's libraries that the databases link. Nothing is vendored or downloaded. This file
# is installed, for find_package(gemel).

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# gemel_archive(<name> <archive> [HEADER <header> [SUBFOLDER <folder>]] [NEEDS <targets>...])
#
# Defines archive::<name> for a static library. Loading shared libraries would take half of the
# start-up budget, so Gemel links an archive wherever Debian ships one.
function(gemel_archive name archive)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "HEADER;SUBFOLDER" "NEEDS")
  find_library(GEMEL_${name}_ARCHIVE "lib${archive}.a" REQUIRED)
  add_library(archive::${name} STATIC IMPORTED GLOBAL)
  set_target_properties(archive::${name} PROPERTIES IMPORTED_LOCATION "${GEMEL_${name}_ARCHIVE}")
  target_link_libraries(archive::${name} INTERFACE ${ARG_NEEDS})
  if(ARG_HEADER)
    find_path(GEMEL_${name}_HEADERS "${ARG_HEADER}" PATH_SUFFIXES ${ARG_SUBFOLDER} REQUIRED)
    target_include_directories(archive::${name} INTERFACE "${GEMEL_${name}_HEADERS}")
  endif()
endfunction()

gemel_archive(bzip2 bz2)
gemel_archive(lz4 lz4)
gemel_archive(snappy snappy)
gemel_archive(zlib z)
gemel_archive(zstd zstd)
gemel_archive(lmdb lmdb HEADER lmdb.h NEEDS Threads::Threads)
gemel_archive(rocksdb rocksdb HEADER rocksdb/db.h
  NEEDS archive::bzip2 archive::lz4 archive::snappy archive::zlib archive::zstd Threads::Threads)

gemel_archive(bson bson-static-1.0 HEADER bson/bson.h SUBFOLDER libbson-1.0)
gemel_archive(decimal bidgcc000 HEADER bid_functions.h)
gemel_archive(icu_data icudata)
gemel_archive(icu_common icuuc NEEDS archive::icu_data ${CMAKE_DL_LIBS})
gemel_archive(icu icui18n HEADER unicode/ucol.h NEEDS archive::icu_common)
gemel_archive(stemmer stemmer HEADER libstemmer.h)

# S2 comes only as a shared library. With the parts of Abseil that it loads, it adds 1.3 ms and
# 2.5 MB to every start.
find_library(GEMEL_s2_LIBRARY s2 REQUIRED)
add_library(shared::s2 SHARED IMPORTED GLOBAL)
set_target_properties(shared::s2 PROPERTIES IMPORTED_LOCATION "${GEMEL_s2_LIBRARY}")
find_package(absl REQUIRED)
target_link_libraries(shared::s2 INTERFACE absl::flat_hash_map absl::synchronization)
gemel_archive(pcre2 pcre2-8 HEADER pcre2.h)

gemel_archive(gmp gmp)
gemel_archive(mpfr mpfr HEADER mpfr.h NEEDS archive::gmp)
gemel_archive(gmpxx gmpxx HEADER gmpxx.h NEEDS archive::gmp)

gemel_archive(thrift thrift HEADER thrift/Thrift.h NEEDS Threads::Threads)
gemel_archive(xxhash xxhash HEADER xxhash.h)

# It is shared, because the program's HTTP library loads that in any case.
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
