# The target `library`: libtilekern.so, behind include/tilekern/.

file(GLOB api_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
add_library(library SHARED ${api_sources})
set_target_properties(
  library PROPERTIES OUTPUT_NAME tilekern EXPORT_NAME tilekern VERSION ${PROJECT_VERSION}
                     SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_options(library PRIVATE ${runtime_flags})
target_compile_features(library INTERFACE cxx_std_17)
target_link_libraries(library PRIVATE runtime)
target_link_options(library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
