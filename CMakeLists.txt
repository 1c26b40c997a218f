# For FetchContent and add_subdirectory. Meson builds the tests and installs: see docs/installing.md.
cmake_minimum_required(VERSION 3.20)
project(tfe LANGUAGES CXX)

set(tfe_include_dir "${CMAKE_CURRENT_SOURCE_DIR}/include")
set(tfe_source_dir "${CMAKE_CURRENT_SOURCE_DIR}/src")
set(tfe_wanted_parts ${TFE_COMPONENTS})
include(packaging/tfe-targets.cmake)
if(tfe_problem)
  message(FATAL_ERROR "${tfe_problem}")
endif()
