gemel_library(USES base client transfer media cluster_sim instance server
  LIBRARIES archive::xxhash nlohmann_json::nlohmann_json)

gemel_embed_files(gemel_bench gemel::bench::WorkloadFiles
  FOLDER "${CMAKE_CURRENT_SOURCE_DIR}/workloads" GLOB *.toml)
gemel_embed_files(gemel_bench gemel::bench::ReportPageFiles
  FOLDER "${CMAKE_CURRENT_SOURCE_DIR}/report/page" GLOB report.*)
gemel_embed_files(gemel_bench gemel::bench::ChartLibraryFiles
  FOLDER "${GEMEL_chartjs_FOLDER}" GLOB chart.min.js)
target_include_directories(gemel_bench SYSTEM PRIVATE "${GEMEL_toml_HEADERS}")

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(gemel-micro EXCLUDE_FROM_ALL micro/main.cc)
  target_link_libraries(gemel-micro PRIVATE gemel_bench benchmark::benchmark)
  gemel_warnings(gemel-micro)
endif()

add_executable(gemel-hbase-timer EXCLUDE_FROM_ALL hbase_timer/main.cc)
target_link_libraries(gemel-hbase-timer PRIVATE gemel_client)
gemel_warnings(gemel-hbase-timer)
