cmake_minimum_required(VERSION 3.25)
project(gemel VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "MongoDB- and Cassandra-compatible databases for tests, teaching and comparison")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

option(GEMEL_BUILD_TESTS "Build Gemel's tests" ${PROJECT_IS_TOP_LEVEL})

if(SKBUILD)
  include(cmake/WheelFlags.cmake)
endif()
include(cmake/Libraries.cmake)
include(cmake/ProgramLibraries.cmake)
include(cmake/Targets.cmake)
include(cmake/EmbedFiles.cmake)

# Each folder is one target, and may use only those above it.
add_subdirectory(base)
add_subdirectory(storage)
add_subdirectory(document_layer)
add_subdirectory(script_worker)
add_subdirectory(wide_column_layer)
add_subdirectory(instance)
add_subdirectory(client)
add_subdirectory(transfer)
add_subdirectory(cluster_sim)
add_subdirectory(server)
add_subdirectory(embed)
add_subdirectory(shell)
add_subdirectory(validate)
add_subdirectory(media)
add_subdirectory(bench)
add_subdirectory(app)

if(SKBUILD)
  include(cmake/Wheel.cmake)
elseif(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
else()
  # Another project builds only what it uses.
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL TRUE)
endif()

if(GEMEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
