# gemel_embed_files(<target> <function> FOLDER <folder> GLOB <patterns>...)
#
# Puts text files inside the target, so that the program needs no checkout. It defines
#
#   std::span<const gemel::EmbeddedFile> <function>();
#
# which the target declares in a header of its own. <function> includes its namespace. The patterns
# are matched at any depth below the folder, and the files come in the order of their names.
function(gemel_embed_files target function)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "FOLDER" "GLOB")
  list(TRANSFORM ARG_GLOB PREPEND "${ARG_FOLDER}/")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARG_GLOB})
  if(NOT files)
    message(FATAL_ERROR "There is nothing to embed at ${ARG_GLOB}")
  endif()
  list(SORT files)

  string(REGEX MATCH "^(.+)::([^:]+)$" _ "${function}")
  set(namespace "${CMAKE_MATCH_1}")
  set(short_name "${CMAKE_MATCH_2}")

  # The assembler copies each file in, which costs the compiler nothing.
  set(number 0)
  foreach(file IN LISTS files)
    math(EXPR number "${number} + 1")
    file(RELATIVE_PATH name "${ARG_FOLDER}" "${file}")
    string(MAKE_C_IDENTIFIER "${function}_${number}" symbol)
    string(APPEND texts
      "extern \"C\" const char ${symbol}[];\n"
      "asm(R\"(.pushsection .rodata; ${symbol}: .incbin \"${file}\"; .byte 0; .popsection)\");\n")
    string(APPEND entries "      {\"${name}\", ${symbol}},\n")
  endforeach()

  set(source "${CMAKE_CURRENT_BINARY_DIR}/embedded/${short_name}.cc")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include <span>

#include "base/embedded_file.h"

@texts@
namespace @namespace@ {

std::span<const gemel::EmbeddedFile> @short_name@() {
  static const gemel::EmbeddedFile files[]{
@entries@  };
  return files;
}

}  // namespace @namespace@
]])
  set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${files}")
  target_sources(${target} PRIVATE "${source}")
endfunction()
