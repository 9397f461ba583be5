cmake_minimum_required(VERSION 3.16)
project(aos2_client VERSION 0.1.0 LANGUAGES CXX)

# Debian's Proton comes without CMake package files, and has the core library only under its versioned name.
find_path(PROTON_INCLUDE_DIR proton/container.hpp)
find_library(PROTON_CPP_LIBRARY qpid-proton-cpp)
find_library(PROTON_CORE_LIBRARY NAMES qpid-proton-core libqpid-proton-core.so.10)
if(NOT PROTON_INCLUDE_DIR OR NOT PROTON_CPP_LIBRARY OR NOT PROTON_CORE_LIBRARY)
  message(FATAL_ERROR "Qpid Proton C++ is missing: install libqpid-proton-cpp12-dev or qpid-proton-cpp-devel")
endif()
find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)

add_library(aos2_client
  src/client.cpp src/connection.cpp src/engine.cpp src/inbox.cpp src/outbox.cpp src/outcomes.cpp src/outgoing.cpp
  src/received.cpp src/requests.cpp src/tls.cpp)
add_library(aos2::client ALIAS aos2_client)
target_compile_features(aos2_client PUBLIC cxx_std_17)
target_include_directories(aos2_client PUBLIC include)
target_include_directories(aos2_client SYSTEM PUBLIC ${PROTON_INCLUDE_DIR})
target_link_libraries(aos2_client PUBLIC ${PROTON_CPP_LIBRARY} ${PROTON_CORE_LIBRARY} Threads::Threads PRIVATE OpenSSL::SSL)
set_target_properties(aos2_client PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(aos2_example example/example.cpp)
target_link_libraries(aos2_example PRIVATE aos2::client)
if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set_target_properties(aos2_example PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
