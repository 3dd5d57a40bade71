# The only program that links SpiderMonkey. The document layer starts it when it first meets a script.
gemel_library(USES base document_layer LIBRARIES PkgConfig::mozjs OpenSSL::Crypto)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude.js)
file(READ prelude.js prelude)
file(CONFIGURE OUTPUT include/prelude.inc CONTENT "R\"prelude(@prelude@)prelude\"\n" @ONLY)
# SpiderMonkey's rooted values put their own address into the context, on purpose.
target_compile_options(gemel_script_worker PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-pointer>)

add_executable(gemel-script main.cc)
add_executable(gemel::script ALIAS gemel-script)
target_link_libraries(gemel-script PRIVATE gemel_script_worker)
target_link_options(gemel-script PRIVATE LINKER:--as-needed)
set_target_properties(gemel-script PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
gemel_warnings(gemel-script)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  target_compile_definitions(gemel-script PRIVATE GEMEL_IS_SANITIZED)
endif()
