cmake_minimum_required(VERSION 3.25)
project(Delegraph VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

option(DELEGRAPH_WERROR "Treat compiler warnings as errors" OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${DELEGRAPH_WERROR})
# No fused multiply-add: equal input must give equal bytes, whichever instruction set a kernel was compiled for.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-semantic-interposition)

set(DELEGRAPH_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")
if(DELEGRAPH_SANITIZE)
    add_compile_options(-fsanitize=${DELEGRAPH_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${DELEGRAPH_SANITIZE})
    set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
endif()

find_package(PkgConfig REQUIRED)
find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Svg Test)
include(CTest)
include(GNUInstallDirs)

# Compiles each folder of a target as one file, so that its headers and templates are compiled once. That more than
# halves a first build. Private names must therefore differ within a folder.
option(DELEGRAPH_UNITY "Compile each folder as one file" ON)
function(compile_by_folder target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${DELEGRAPH_UNITY} UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source ${sources})
        cmake_path(ABSOLUTE_PATH source)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        string(MAKE_C_IDENTIFIER ${folder} group)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endforeach()
endfunction()

# For code that runs once for a command or a click, where optimizing hard costs build time and gains nothing.
function(optimize_lightly target)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

add_subdirectory(engine)
add_subdirectory(views)
add_subdirectory(app)
if(NOT DELEGRAPH_SANITIZE)
    add_subdirectory(packaging)
endif()
if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
