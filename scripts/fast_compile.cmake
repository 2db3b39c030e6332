# ccache and precompiled headers, arranged so that all checkouts on a machine share their objects.

find_program(TK_CCACHE ccache HINTS ${TK_TOOLS}/bin)
if(TK_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${TK_CCACHE} cache_dir=${TK_CACHE}/ccache base_dir=${PROJECT_SOURCE_DIR}
      hash_dir=false depend_mode=true compression_level=1
      sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime)
endif()

set(TK_STANDARD_HEADERS
    algorithm array bit charconv cmath cstdint cstdio cstdlib cstring deque functional limits map memory numeric
    optional set span stdexcept string string_view tuple unordered_map unordered_set utility variant vector)

# Sets `result` to FLAGS plus what loads a precompiled header of HEADERS.
#
# CMake's own precompiled headers record the build folder's path, so no two checkouts would share an object. These
# hold third-party headers only and live in the cache.
function(tk_flags_with_headers result)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FLAGS;HEADERS")
  set(${result} ${arg_FLAGS} PARENT_SCOPE)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    return()
  endif()
  string(MD5 key "${CMAKE_CXX_COMPILER};${CMAKE_CXX_COMPILER_VERSION};${arg_FLAGS};${arg_HEADERS}")
  set(header ${TK_CACHE}/pch/${key}.h)
  file(LOCK ${header}.lock GUARD FUNCTION)
  if(NOT EXISTS ${header}.pch)
    list(TRANSFORM arg_HEADERS REPLACE "(.+)" "#include <\\1>\n")
    file(WRITE ${header} ${arg_HEADERS})
    execute_process(
      COMMAND ${CMAKE_CXX_COMPILER} ${arg_FLAGS} -fpch-instantiate-templates -Xclang -fno-pch-timestamp
              -x c++-header ${header} -o ${header}.pch
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(${result} ${arg_FLAGS} "SHELL:-Xclang -include-pch -Xclang \"${header}.pch\"" PARENT_SCOPE)
endfunction()
