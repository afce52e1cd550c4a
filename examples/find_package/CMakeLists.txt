# A project of its own that uses an installed ecsm:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(sign_and_verify LANGUAGES CXX)

find_package(ecsm 0.1 REQUIRED)

add_executable(sign_and_verify main.cc)
target_link_libraries(sign_and_verify PRIVATE ecsm::core)

add_executable(speed speed.cc)
target_link_libraries(speed PRIVATE ecsm::core)
