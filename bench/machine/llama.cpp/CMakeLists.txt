# llama.cpp's server and quantiser from SOURCE, on the ggml in GGML that Eligo's plug-in has too.
cmake_minimum_required(VERSION 3.20)
project(peer LANGUAGES C CXX)
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)

add_library(ggml INTERFACE IMPORTED GLOBAL)
target_include_directories(ggml INTERFACE ${GGML}/include)
target_link_libraries(ggml INTERFACE ${GGML}/lib/libeligo-ggml.so ${GGML}/lib/libeligo-ggml-base.so)
set(GGML_BACKEND_DL ON)

set(BUILD_SHARED_LIBS OFF)
foreach(part COMMON TOOLS SERVER)
  set(LLAMA_BUILD_${part} ON)
endforeach()
set(LLAMA_USE_PREBUILT_UI OFF)
set(LLAMA_OPENSSL OFF)
add_subdirectory(${SOURCE} llama.cpp EXCLUDE_FROM_ALL)
