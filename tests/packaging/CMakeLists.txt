# A user's project. With TFE_GIT it fetches tfe from there, and otherwise it finds an installed one.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)

if(TFE_GIT)
  include(FetchContent)
  FetchContent_Declare(tfe GIT_REPOSITORY "${TFE_GIT}" GIT_TAG main)
  FetchContent_MakeAvailable(tfe)
else()
  find_package(tfe 0.1 REQUIRED COMPONENTS ${TFE_COMPONENTS})
endif()

add_executable(train train.cpp)
target_link_libraries(train PRIVATE tfe::tfe ${MORE_TARGETS})
