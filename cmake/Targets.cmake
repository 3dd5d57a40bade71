# gemel_library([USES <folders>...] [LIBRARIES <targets>...])
#
# Builds every source file below the current folder as gemel_<folder>.
#
# Dependencies point one way, and the compiler sees to it: a target's include path holds only links
# to its own folder and to the folders that it USES. LIBRARIES stay private to the target.
function(gemel_library)
  cmake_parse_arguments(PARSE_ARGV 0 ARG "" "" "USES;LIBRARIES")
  get_filename_component(folder "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  set(target gemel_${folder})

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${target} STATIC ${sources})

  set(headers "${CMAKE_CURRENT_BINARY_DIR}/include")
  file(MAKE_DIRECTORY "${headers}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${headers}/${folder}" SYMBOLIC)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${headers}>")

  list(TRANSFORM ARG_USES PREPEND gemel_)
  target_link_libraries(${target} PUBLIC ${ARG_USES} fmt::fmt PRIVATE ${ARG_LIBRARIES})
  gemel_warnings(${target})
  if(GEMEL_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} PRIVATE "${PROJECT_SOURCE_DIR}/cmake/precompiled.h")
  endif()
endfunction()

function(gemel_warnings target)
  # Designated initialisers leave out the fields whose defaults are right.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Werror=unused-result -Werror=return-type -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 raises these falsely inside std::string and std::optional.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
  endif()
endfunction()
