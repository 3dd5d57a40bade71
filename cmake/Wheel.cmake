# The programs inside the Python package, with every shared library that they load except the C
# library's own. So the wheel needs nothing of the machine but a glibc as new as the build's.
foreach(program gemel gemel-script)
  set_target_properties(${program} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  # Unlike the newer RUNPATH, an RPATH also holds for the libraries that those libraries load.
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endforeach()

install(TARGETS gemel gemel-script RUNTIME DESTINATION gemel/bin)
gemel_install_licences(gemel/licences)

# A wheel cannot hold links, so each library is copied under the name that it is loaded by.
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES
    EXECUTABLES "$<TARGET_FILE:gemel>" "$<TARGET_FILE:gemel-script>"
    RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv)\\.so")
  file(MAKE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/gemel/lib" "${CMAKE_INSTALL_PREFIX}/gemel/licences")
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(COPY_FILE "${library}" "${CMAKE_INSTALL_PREFIX}/gemel/lib/${name}")

    execute_process(COMMAND dpkg-query --search "*/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" package "${owner}")
    if(EXISTS "/usr/share/doc/${package}/copyright")
      file(COPY_FILE "/usr/share/doc/${package}/copyright"
        "${CMAKE_INSTALL_PREFIX}/gemel/licences/${package}.txt")
    endif()
  endforeach()
]])
