cmake_minimum_required(VERSION 3.18)
project(gemscopy_host_time CXX)

find_package(gemscopy REQUIRED)
add_executable(host_time host_time.cpp)
target_link_libraries(host_time PRIVATE gemscopy::gemscopy)
