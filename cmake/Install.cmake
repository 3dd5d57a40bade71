# What `cmake --install` and CPack lay down. cmake/Wheel.cmake has the Python package instead.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/gemel")

set_target_properties(gemel PROPERTIES EXPORT_NAME program)
set_target_properties(gemel-script PROPERTIES EXPORT_NAME script)
install(TARGETS gemel gemel-script gemel_api
  gemel_embed gemel_server gemel_cluster_sim gemel_client gemel_instance gemel_document_layer
  gemel_wide_column_layer gemel_storage gemel_base
  EXPORT gemel ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/gemel")
install(DIRECTORY include/gemel TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
gemel_install_licences("${CMAKE_INSTALL_DOCDIR}/licences")

install(EXPORT gemel NAMESPACE gemel:: FILE Targets.cmake DESTINATION "${config_folder}")
write_basic_package_version_file(gemelConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/gemelConfig.cmake cmake/Libraries.cmake
  "${PROJECT_BINARY_DIR}/gemelConfigVersion.cmake" DESTINATION "${config_folder}")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Gemel project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_DESCRIPTION "The gemel program, and the C++ library that embeds it in tests.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only those who link the library need these.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/debian-libraries.txt" linked_packages)
list(JOIN linked_packages ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
include(CPack)
