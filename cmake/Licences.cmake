# gemel_install_licences(<folder>)
#
# The programs hold code of other projects, so their terms go wherever the programs go. They are
# taken from Debian's packages. Whoever builds on another system must add them.
function(gemel_install_licences folder)
  file(STRINGS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/debian-libraries.txt" linked)
  file(STRINGS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/debian-program-libraries.txt" of_programs)
  foreach(package IN LISTS linked of_programs)
    file(REAL_PATH "/usr/share/doc/${package}/copyright" terms)
    install(FILES "${terms}" DESTINATION "${folder}" RENAME "${package}.txt" OPTIONAL)
  endforeach()
  # Debian's files refer to these instead of quoting them.
  install(DIRECTORY /usr/share/common-licenses DESTINATION "${folder}" OPTIONAL)
endfunction()
