cmake_minimum_required(VERSION 3.18)
project(gemscopy_examples CXX)

find_package(gemscopy REQUIRED)

foreach(example call_ops run_model)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE gemscopy::gemscopy)
endforeach()
