# What it takes to build Gemel and its programs, but not to link the installed library.

find_package(PkgConfig REQUIRED)
gemel_archive(expat expat HEADER expat.h)
find_path(GEMEL_rapidjson_HEADERS rapidjson/reader.h REQUIRED)
gemel_archive(md md)
gemel_archive(bsd bsd NEEDS archive::md)
gemel_archive(tinfo tinfo)
gemel_archive(edit edit HEADER histedit.h NEEDS archive::tinfo archive::bsd)
gemel_archive(pugixml pugixml HEADER pugixml.hpp)
find_path(GEMEL_glm_HEADERS glm/glm.hpp REQUIRED)
# Used as headers alone, since its only library is a shared one.
find_path(GEMEL_toml_HEADERS toml++/toml.h REQUIRED)
find_path(GEMEL_chartjs_FOLDER chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)

# cpp-httplib comes only as a shared library.
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

# Only gemel-script loads SpiderMonkey.
pkg_check_modules(mozjs REQUIRED IMPORTED_TARGET mozjs-102)

find_program(GEMEL_THRIFT thrift REQUIRED)

find_package(CLI11 REQUIRED)
find_path(GEMEL_asio_HEADERS asio.hpp REQUIRED)
