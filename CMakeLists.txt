# One build for native code and WebAssembly. ./dev configures it; docs/building.md lists the targets and settings.
cmake_minimum_required(VERSION 3.25)
project(tilekern VERSION 0.1.0 LANGUAGES CXX)

set(TK_TOOLS "" CACHE PATH "Prefix with the libraries, libdevice, opt and llc, searched before the system")
set(TK_CACHE "${PROJECT_BINARY_DIR}/cache" CACHE PATH "Folder for what checkouts can share")
set(TK_LINK_BASE "$ENV{TILEKERN_LINK_BASE}" CACHE STRING "The hosted playground that links point to")
option(TK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer, and add the fuzzers" OFF)
option(TK_PYTHON_MODULE "Build the extension module of the Python package, for Python_EXECUTABLE" OFF)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
include(scripts/dependencies.cmake)
include(scripts/fast_compile.cmake)

# ---- Flags

# Contraction would let constant folding and the CPU devices round differently from one machine to the next.
set(flags -std=c++20 -ffp-contract=off -ffunction-sections -fdata-sections)
if(EMSCRIPTEN)
  # The prefix is searched last, so that it supplies header-only libraries but none of the host's system headers.
  list(APPEND flags -fwasm-exceptions -idirafter${TK_JSON_HEADERS})
else()
  list(TRANSFORM header_folders PREPEND -isystem)
  list(APPEND flags -fPIC ${header_folders})
endif()
set(optimize -O2)
set(optimize_lightly -O1)
if(CMAKE_BUILD_TYPE STREQUAL Debug)
  set(optimize -O0)
  set(optimize_lightly -O0)
endif()
if(TK_SANITIZE)
  # Calling out for each check, and leaving those of pointers to AddressSanitizer, keeps the code small and quick to build.
  list(APPEND flags -fsanitize=address,undefined -fno-sanitize=vptr,function,null,alignment,object-size,pointer-overflow
       -fno-sanitize-recover=all -fsanitize-address-outline-instrumentation -fsanitize-address-use-after-return=never
       -gline-tables-only -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
  set(optimize -O1)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
include_directories(${PROJECT_SOURCE_DIR})
tk_flags_with_headers(fast_code FLAGS ${flags} ${optimize} HEADERS ${TK_STANDARD_HEADERS})

# ---- The core

set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB_RECURSE library_files CONFIGURE_DEPENDS compiler/frontend/library/*.py compiler/host/library/*.py)
list(APPEND library_files ${PROJECT_SOURCE_DIR}/compiler/repro/export/helpers.py
     ${PROJECT_SOURCE_DIR}/compiler/host/known_names.txt
     ${PROJECT_SOURCE_DIR}/compiler/repro/link_dictionary.txt
     ${PROJECT_SOURCE_DIR}/runtime-native/python/tilekern/experimental/gluon/layouts.py
     ${PROJECT_SOURCE_DIR}/runtime-native/python/tilekern/repro/triton_worker.py)
add_custom_command(
  OUTPUT ${generated}/embedded_files.inc
  COMMAND ${TK_PYTHON} -m scripts.embed_files ${generated}/embedded_files.inc ${library_files}
  DEPENDS scripts/embed_files.py scripts/cpp_text.py ${library_files}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_custom_command(
  OUTPUT ${generated}/libdevice.inc
  COMMAND ${TK_PYTHON} -m scripts.embed_libdevice ${generated}/libdevice.inc ${TK_CACHE} ${libdevice_inputs}
  DEPENDS scripts/embed_libdevice.py scripts/cpp_text.py ${libdevice_inputs}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set(ocml_object)
set(ocml_arguments)
if(ocml_inputs)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dumpmachine OUTPUT_VARIABLE triple OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(ocml_object ${generated}/ocml.o)
  set(ocml_arguments ${ocml_object} ${triple} ${ocml_inputs})
endif()
add_custom_command(
  OUTPUT ${generated}/ocml.inc ${ocml_object}
  COMMAND ${TK_PYTHON} -m scripts.compile_ocml ${generated}/ocml.inc ${ocml_arguments}
  DEPENDS scripts/compile_ocml.py ${ocml_inputs}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS compiler/*.cpp)
# The AMD code generator is a module of its own, which scripts/codegen.py builds.
list(FILTER core_sources EXCLUDE REGEX "/compiler/targets/amd/codegen/")
add_custom_target(generated_tables DEPENDS ${generated}/embedded_files.inc ${generated}/libdevice.inc ${generated}/ocml.inc)
add_library(core STATIC ${core_sources} ${ocml_object})
add_dependencies(core generated_tables)
target_include_directories(core PRIVATE ${PROJECT_BINARY_DIR})
if(TK_LINK_BASE)
  set_property(SOURCE compiler/service/link_base.cpp PROPERTY COMPILE_DEFINITIONS TK_LINK_BASE="${TK_LINK_BASE}")
endif()

if(EMSCRIPTEN)
  include(web/wasm.cmake)
  return()
endif()

# ---- Native programs

target_compile_options(core PRIVATE ${fast_code})

add_link_options(LINKER:--gc-sections LINKER:--as-needed LINKER:--build-id)
if(TK_TOOLS)
  # They are copied to GPU machines, so they need nothing but glibc.
  add_link_options(-static-libstdc++ -static-libgcc $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
endif()
target_link_libraries(core PUBLIC ${TK_ZLIB})
tk_split_core(${flags} ${optimize})

tk_flags_with_headers(runtime_flags FLAGS ${flags} ${optimize_lightly} HEADERS ${TK_STANDARD_HEADERS})
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime-native/*.cpp)
list(FILTER runtime_sources EXCLUDE REGEX "/runtime-native/(absent|library|python|tkc|tkrun)/")
file(GLOB_RECURSE tkc_sources CONFIGURE_DEPENDS runtime-native/tkc/*.cpp)
file(GLOB_RECURSE tkrun_sources CONFIGURE_DEPENDS runtime-native/tkrun/*.cpp)
if(NOT TK_CUDA_HEADERS)
  list(FILTER runtime_sources EXCLUDE REGEX "/cuda/(cuda_|driver_|tensor_)[^/]*$")
  list(APPEND runtime_sources runtime-native/absent/cuda.cpp)
elseif(NOT TK_CUDA_HEADERS IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  list(APPEND runtime_flags "SHELL:-isystem ${TK_CUDA_HEADERS}")
endif()
if(NOT httplib_is_recent)
  list(FILTER runtime_sources EXCLUDE REGEX "/http_server.cpp$")
  list(TRANSFORM tkrun_sources REPLACE "tkrun/serve_command.cpp$" "absent/serve.cpp")
endif()

file(GLOB selftest_scripts CONFIGURE_DEPENDS runtime-native/selftest/kernels/*.py examples/*.py tests/cases/*.py)
add_custom_command(
  OUTPUT ${generated}/selftest_scripts.inc
  COMMAND ${TK_PYTHON} -m scripts.embed_files ${generated}/selftest_scripts.inc ${selftest_scripts}
  DEPENDS scripts/embed_files.py scripts/cpp_text.py ${selftest_scripts}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_property(SOURCE runtime-native/selftest/scripts.cpp PROPERTY INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR})
add_custom_target(selftest_table DEPENDS ${generated}/selftest_scripts.inc)

add_library(runtime STATIC ${runtime_sources})
add_dependencies(runtime selftest_table)
target_compile_options(runtime PRIVATE ${runtime_flags})
target_link_libraries(runtime PUBLIC core pthread ${CMAKE_DL_LIBS} $<$<BOOL:${TK_HTTPLIB}>:${TK_HTTPLIB}>)

foreach(program tkc tkrun)
  add_executable(${program} ${${program}_sources})
  target_compile_options(${program} PRIVATE ${runtime_flags})
  target_link_libraries(${program} PRIVATE runtime)
endforeach()

if(NOT SKBUILD)
  include(runtime-native/library/library.cmake)
  include(scripts/install.cmake)
endif()
if(TK_PYTHON_MODULE)
  include(runtime-native/python/module.cmake)
endif()

# ---- Unit tests: one program a file, and `unit_tests` for all of them

if(NOT TK_DOCTEST_HEADERS)
  return()
endif()
enable_testing()
tk_flags_with_headers(test_flags FLAGS ${flags} -O0 HEADERS ${TK_STANDARD_HEADERS} ostream doctest/doctest.h)
add_library(test_main OBJECT EXCLUDE_FROM_ALL tests/unit/main.cpp)
target_compile_options(test_main PRIVATE ${flags} -O0)
add_custom_target(unit_tests)
file(GLOB test_sources CONFIGURE_DEPENDS tests/unit/*_test.cpp)
foreach(source ${test_sources})
  cmake_path(GET source STEM name)
  file(STRINGS ${source} runtime_includes REGEX "#include \"runtime-native/")
  set(library core)
  if(runtime_includes)
    set(library runtime)
  endif()
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_compile_options(${name} PRIVATE ${test_flags})
  target_link_libraries(${name} PRIVATE test_main ${library} pthread
                                        ${CMAKE_DL_LIBS})
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# It prints syntax trees, for tests/syntax to compare with CPython's.
add_executable(print_trees EXCLUDE_FROM_ALL tests/syntax/print_trees.cpp)
target_compile_options(print_trees PRIVATE ${runtime_flags})
target_link_libraries(print_trees PRIVATE core)
add_dependencies(unit_tests print_trees)

# ---- Fuzzers: one program a file, and `fuzzers` for all of them

if(TK_SANITIZE)
  # Only the code that reads input guides them.
  set(readers ${core_sources})
  list(FILTER readers INCLUDE REGEX "/compiler/(syntax|frontend|host|repro|tensors|support)/")
  set_source_files_properties(${readers} PROPERTIES COMPILE_OPTIONS -fsanitize-coverage=inline-8bit-counters,pc-table)
endif()
add_custom_target(fuzzers)
file(GLOB fuzzer_sources CONFIGURE_DEPENDS tests/fuzz/*_fuzzer.cpp)
foreach(source ${fuzzer_sources})
  cmake_path(GET source STEM name)
  if(TK_SANITIZE)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} PRIVATE core)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})  # For editors and clang-tidy.
  endif()
  target_compile_options(${name} PRIVATE ${fast_code})
  add_dependencies(fuzzers ${name})
endforeach()

# ---- The kernel generator: docs/differential.md

file(GLOB_RECURSE differential_sources CONFIGURE_DEPENDS tests/differential/*.cpp)
add_executable(differential EXCLUDE_FROM_ALL ${differential_sources})
target_compile_options(differential PRIVATE ${runtime_flags})
target_link_libraries(differential PRIVATE runtime)
add_dependencies(unit_tests differential)
