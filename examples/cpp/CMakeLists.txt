cmake_minimum_required(VERSION 3.20)
project(row_sums LANGUAGES CXX)

find_package(Tilekern 0.1 REQUIRED)

add_executable(row_sums row_sums.cpp)
target_link_libraries(row_sums PRIVATE Tilekern::tilekern)
