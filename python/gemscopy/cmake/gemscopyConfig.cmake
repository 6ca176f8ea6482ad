# Defines gemscopy::gemscopy, which brings torch's headers and libraries with it.
# It does not use find_package(Torch), which fails on a CUDA build of torch unless a CUDA toolkit is installed.
if(TARGET gemscopy::gemscopy)
  return()
endif()

get_filename_component(_gemscopy_root "${CMAKE_CURRENT_LIST_DIR}/.." ABSOLUTE)

if(NOT GEMSCOPY_TORCH_ROOT)
  get_filename_component(GEMSCOPY_TORCH_ROOT "${_gemscopy_root}/../torch" ABSOLUTE)
endif()
if(NOT EXISTS "${GEMSCOPY_TORCH_ROOT}/lib/libtorch_cpu.so")
  # gemscopy is in another folder than torch, as in an editable install.
  find_program(GEMSCOPY_PYTHON NAMES python python3)
  execute_process(
    COMMAND "${GEMSCOPY_PYTHON}" -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE GEMSCOPY_TORCH_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

set(_gemscopy_version_header "${GEMSCOPY_TORCH_ROOT}/include/torch/headeronly/version.h")
set(_gemscopy_torch "")
if(EXISTS "${_gemscopy_version_header}")
  file(READ "${_gemscopy_version_header}" _gemscopy_torch)
  string(REGEX REPLACE ".*define TORCH_VERSION_MAJOR ([0-9]+).*define TORCH_VERSION_MINOR ([0-9]+).*" "torch-\\1.\\2"
    _gemscopy_torch "${_gemscopy_torch}")
endif()
set(_gemscopy_library "${_gemscopy_root}/lib/${_gemscopy_torch}/libgemscopy.so")
if(NOT EXISTS "${_gemscopy_library}")
  file(GLOB _gemscopy_built RELATIVE "${_gemscopy_root}/lib" "${_gemscopy_root}/lib/torch-*")
  list(JOIN _gemscopy_built " or " _gemscopy_built)
  set(gemscopy_FOUND FALSE)
  set(gemscopy_NOT_FOUND_MESSAGE "gemscopy was built for ${_gemscopy_built}, which is not in \
'${GEMSCOPY_TORCH_ROOT}'. Set GEMSCOPY_TORCH_ROOT to the folder that holds its include and lib.")
  return()
endif()

# libgemscopy registers its ops, and libtorch_cuda its backend, when they load. A program may name no
# symbol of either, so the linker must keep them even under --as-needed. CMake passes a flag on as it
# is, so the paths in this one need quotes of their own.
set(_gemscopy_kept "${_gemscopy_library}")
if(EXISTS "${GEMSCOPY_TORCH_ROOT}/lib/libtorch_cuda.so")
  list(APPEND _gemscopy_kept "${GEMSCOPY_TORCH_ROOT}/lib/libtorch_cuda.so")
endif()
list(JOIN _gemscopy_kept "," _gemscopy_kept)

add_library(gemscopy::gemscopy SHARED IMPORTED)
set_target_properties(gemscopy::gemscopy PROPERTIES
  IMPORTED_LOCATION "${_gemscopy_library}"
  IMPORTED_SONAME libgemscopy.so
  INTERFACE_COMPILE_FEATURES cxx_std_20)
target_include_directories(gemscopy::gemscopy INTERFACE "${_gemscopy_root}/include" "${GEMSCOPY_TORCH_ROOT}/include"
  "${GEMSCOPY_TORCH_ROOT}/include/torch/csrc/api/include")
target_link_libraries(gemscopy::gemscopy INTERFACE
  "-Wl,--push-state,--no-as-needed,\"${_gemscopy_kept}\",--pop-state"
  "${GEMSCOPY_TORCH_ROOT}/lib/libtorch_cpu.so" "${GEMSCOPY_TORCH_ROOT}/lib/libc10.so")
