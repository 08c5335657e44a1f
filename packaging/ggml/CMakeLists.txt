# ggml as the GPU plug-in wants it, from the llama.cpp in SOURCE, for one KIND of device.
cmake_minimum_required(VERSION 3.20)
project(ggml-for-eligo LANGUAGES C CXX)

set(kinds cuda metal vulkan cpu)
if(NOT KIND IN_LIST kinds)
  list(JOIN kinds ", " kinds)
  message(FATAL_ERROR "The kind of GPU must be one of ${kinds}, and is \"${KIND}\"")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # so that these variables override its options
set(CMAKE_INSTALL_LIBDIR lib)
set(CMAKE_INSTALL_BINDIR lib) # where its back ends go
if(APPLE)
  set(CMAKE_INSTALL_RPATH @loader_path)
else()
  set(CMAKE_INSTALL_RPATH $ORIGIN)
endif()

# Each back end is a library that ggml opens, so one whose driver is missing stops no other.
set(BUILD_SHARED_LIBS ON)
set(GGML_BACKEND_DL ON)
set(GGML_NATIVE OFF)
foreach(part METAL BLAS OPENMP CCACHE CUDA_NCCL)
  set(GGML_${part} OFF)
endforeach()
string(TOUPPER ${KIND} part)
set(GGML_${part} ON)

if(KIND STREQUAL cuda)
  set(GGML_CUDA_GRAPHS ON)                         # only llama.cpp turns them on by itself
  set(GGML_CUDA_FA_QUANTS f16-f16 CACHE STRING "") # keys and values have no other type here
  find_package(CUDAToolkit REQUIRED)
  list(APPEND CMAKE_INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
  # Without a card to ask, ggml compiles for every generation, which takes several times as long.
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE cards RESULT_VARIABLE failed ERROR_QUIET)
  if(DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS})
  elseif(NOT failed)
    string(REPLACE "." "" cards "${cards}")
    string(REGEX MATCHALL "[0-9]+" CMAKE_CUDA_ARCHITECTURES "${cards}")
    list(REMOVE_DUPLICATES CMAKE_CUDA_ARCHITECTURES)
    list(TRANSFORM CMAKE_CUDA_ARCHITECTURES APPEND -real)
  endif()
endif()

set(GIT_EXE OFF) # or it would take the commit of a repository around it for its own
add_subdirectory(${SOURCE}/ggml ggml)

if(KIND STREQUAL cuda)
  find_file(nvml nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(NOT nvml)
    set_property(SOURCE ${SOURCE}/ggml/src/ggml-cuda/ggml-cuda.cu TARGET_DIRECTORY ggml-cuda
                 PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/without-nvml)
  endif()
elseif(KIND STREQUAL vulkan)
  set_property(SOURCE ${SOURCE}/ggml/src/ggml-vulkan/ggml-vulkan.cpp TARGET_DIRECTORY ggml-vulkan
               PROPERTY COMPILE_OPTIONS -include ${CMAKE_CURRENT_SOURCE_DIR}/old_vulkan.h)
endif()

# A process loads one library of a name, and may have another ggml for another purpose.
foreach(library ggml ggml-base)
  set_property(TARGET ${library} PROPERTY OUTPUT_NAME eligo-${library})
  set_property(TARGET ${library} PROPERTY VERSION)
  set_property(TARGET ${library} PROPERTY SOVERSION)
endforeach()
install(FILES ${SOURCE}/LICENSE DESTINATION share/ggml)
