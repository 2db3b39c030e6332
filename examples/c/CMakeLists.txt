cmake_minimum_required(VERSION 3.20)
project(increment LANGUAGES C)

find_package(Tilekern 0.1 REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(increment main.c)
tilekern_add_kernel(increment NAME increment SOURCE increment.py OPTIONS --target sm_80 --sig *i32:16,i32 -D BLOCK=256)
target_link_libraries(increment PRIVATE CUDA::cuda_driver)
