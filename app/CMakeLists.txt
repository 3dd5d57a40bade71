gemel_library(USES base storage instance client cluster_sim server embed shell transfer validate media bench
  LIBRARIES CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::httplib OpenSSL::Crypto)

gemel_embed_files(gemel_app gemel::app::LessonFiles FOLDER "${PROJECT_SOURCE_DIR}/lessons" GLOB *.txt)
gemel_embed_files(gemel_app gemel::app::live::PageFiles
  FOLDER "${CMAKE_CURRENT_SOURCE_DIR}/page" GLOB *.html *.css *.js *.svg)

add_executable(gemel main.cc)
add_executable(gemel::program ALIAS gemel)
target_link_libraries(gemel PRIVATE gemel_app)
add_dependencies(gemel gemel-script)
set_target_properties(gemel PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
gemel_warnings(gemel)
