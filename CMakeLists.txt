# One build for native code and WebAssembly. ./dev configures it; docs/building.md lists the targets and settings.
cmake_minimum_required(VERSION 3.25)
project(tilekern VERSION 0.1.0 LANGUAGES CXX)

set(TK_TOOLS "$ENV{CONDA_PREFIX}" CACHE PATH "Prefix that holds the libraries, libdevice, opt and llc")
set(TK_CACHE "${PROJECT_BINARY_DIR}/cache" CACHE PATH "Folder for what checkouts can share")
option(TK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer, and add the fuzzers" OFF)
option(TK_PYTHON_MODULE "Build the extension module of the Python package, for Python_EXECUTABLE" OFF)

find_program(TK_PYTHON python3 REQUIRED)
find_program(TK_OPT opt HINTS ${TK_TOOLS}/bin REQUIRED)
find_program(TK_LLC llc HINTS ${TK_TOOLS}/bin REQUIRED)
find_file(TK_LIBDEVICE libdevice.10.bc HINTS ${TK_TOOLS}/nvvm/libdevice NO_CMAKE_FIND_ROOT_PATH REQUIRED)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
include(scripts/fast_compile.cmake)

# ---- Flags

# Contraction would let constant folding and the CPU devices round differently from one machine to the next.
set(flags -std=c++20 -ffp-contract=off -ffunction-sections -fdata-sections)
if(EMSCRIPTEN)
  # The prefix is searched last, so that it supplies header-only libraries but none of the host's system headers.
  list(APPEND flags -fwasm-exceptions -idirafter${TK_TOOLS}/include)
else()
  list(APPEND flags -fPIC -isystem${TK_TOOLS}/include)
endif()
set(optimize -O2)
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
file(GLOB_RECURSE library_files CONFIGURE_DEPENDS compiler/frontend/library/*.py)
add_custom_command(
  OUTPUT ${generated}/embedded_files.inc
  COMMAND ${TK_PYTHON} -m scripts.embed_files ${generated}/embedded_files.inc ${library_files}
  DEPENDS scripts/embed_files.py scripts/cpp_text.py ${library_files}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_custom_command(
  OUTPUT ${generated}/libdevice.inc
  COMMAND ${TK_PYTHON} -m scripts.embed_libdevice ${generated}/libdevice.inc ${TK_LIBDEVICE} ${TK_OPT} ${TK_LLC}
          ${TK_CACHE}
  DEPENDS scripts/embed_libdevice.py scripts/cpp_text.py ${TK_LIBDEVICE}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS compiler/*.cpp)
# The AMD code generator is a module of its own, which scripts/codegen.py builds.
list(FILTER core_sources EXCLUDE REGEX "/compiler/targets/amd/codegen/")
add_custom_target(generated_tables DEPENDS ${generated}/embedded_files.inc ${generated}/libdevice.inc)
add_library(core STATIC ${core_sources})
add_dependencies(core generated_tables)
target_include_directories(core PRIVATE ${PROJECT_BINARY_DIR})

if(EMSCRIPTEN)
  include(web/wasm.cmake)
  return()
endif()

# ---- Native programs

target_compile_options(core PRIVATE ${fast_code})

# They are copied to GPU machines, so they need nothing but glibc.
add_link_options(-static-libstdc++ -static-libgcc -no-pie LINKER:--gc-sections LINKER:--as-needed LINKER:--build-id=fast)
find_library(TK_ZLIB libz.a HINTS ${TK_TOOLS}/lib REQUIRED)
target_link_libraries(core PUBLIC ${TK_ZLIB})

tk_flags_with_headers(runtime_flags FLAGS ${flags} -O1 HEADERS ${TK_STANDARD_HEADERS})
list(APPEND runtime_flags "SHELL:-isystem ${TK_TOOLS}/targets/x86_64-linux/include")

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime-native/*.cpp)
list(FILTER runtime_sources EXCLUDE REGEX "/runtime-native/(tkc|tkrun|python)/")
set(runtime_library core)
if(runtime_sources)
  add_library(runtime STATIC ${runtime_sources})
  target_compile_options(runtime PRIVATE ${runtime_flags})
  target_link_libraries(runtime PUBLIC core)
  set(runtime_library runtime)
endif()

foreach(program tkc tkrun)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS runtime-native/${program}/*.cpp)
  if(sources)
    add_executable(${program} ${sources})
    target_compile_options(${program} PRIVATE ${runtime_flags})
    target_link_libraries(${program} PRIVATE ${runtime_library} pthread ${CMAKE_DL_LIBS})
  endif()
endforeach()

if(TK_PYTHON_MODULE)
  include(runtime-native/python/module.cmake)
endif()

# ---- Unit tests: one program a file, and `unit_tests` for all of them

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
    set(library ${runtime_library})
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
  list(FILTER readers INCLUDE REGEX "/compiler/(syntax|frontend|repro|support)/")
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
target_link_libraries(differential PRIVATE ${runtime_library} pthread ${CMAKE_DL_LIBS})
add_dependencies(unit_tests differential)
