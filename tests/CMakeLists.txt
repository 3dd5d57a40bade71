# Each subfolder with C++ files is one test program, named after the folder that it tests.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

get_property(folders DIRECTORY "${PROJECT_SOURCE_DIR}" PROPERTY SUBDIRECTORIES)
foreach(path IN LISTS folders)
  get_filename_component(folder "${path}" NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cc")
  if(NOT sources)
    continue()
  endif()

  set(program ${folder}_test)
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE gemel_${folder} GTest::gmock_main rapidcheck)
  target_compile_definitions(${program} PRIVATE GEMEL_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
  # Optimising test code takes longer than running it.
  target_compile_options(${program} PRIVATE -O0)
  add_dependencies(${program} gemel-script)
  gemel_warnings(${program})
  # RapidCheck's seed is fixed so that a run repeats. Set RC_PARAMS and run a program to try others.
  gtest_discover_tests(${program} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
    PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 TIMEOUT 600)
endforeach()

# The CQL transcripts are replayed on rings too.
target_link_libraries(validate_test PRIVATE gemel_cluster_sim)
# Round trips need a database in the process.
target_link_libraries(transfer_test PRIVATE gemel_instance)

add_subdirectory(fuzz)
