gemel_library(USES base storage instance client cluster_sim server embed shell validate media bench
  LIBRARIES CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::httplib OpenSSL::Crypto)

add_executable(gemel main.cc)
add_executable(gemel::program ALIAS gemel)
target_link_libraries(gemel PRIVATE gemel_app)
add_dependencies(gemel gemel-script)
set_target_properties(gemel PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
gemel_warnings(gemel)
