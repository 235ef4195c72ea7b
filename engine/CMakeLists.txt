find_package(fmt REQUIRED)
find_package(tl-expected REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(hwy REQUIRED)
find_program(FLATC flatc REQUIRED)
# Its CMake package is broken in Debian 12.
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(images REQUIRED IMPORTED_TARGET libpng libjpeg libexif)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/api/delegraph.cpp)
file(GLOB_RECURSE schemas CONFIGURE_DEPENDS *.fbs)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
foreach(schema ${schemas})
    cmake_path(GET schema STEM name)
    add_custom_command(
        OUTPUT ${generated}/${name}_generated.h
        COMMAND ${FLATC} --cpp --scoped-enums -o ${generated} ${schema}
        DEPENDS ${schema})
    list(APPEND sources ${generated}/${name}_generated.h)
endforeach()

add_library(delegraph_engine STATIC ${sources})
target_include_directories(delegraph_engine PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(delegraph_engine SYSTEM PRIVATE ${generated})
target_link_libraries(delegraph_engine
    PUBLIC fmt::fmt tl::expected Threads::Threads
    PRIVATE nlohmann_json::nlohmann_json PkgConfig::libzip PkgConfig::images hwy::hwy tsl::robin_map)

# Loops over tensors need the vectorizer. Accumulators wrap, as they do in hardware.
set(loops ${sources})
list(FILTER loops INCLUDE REGEX "/engine/(kernels/|ops/|ir/tensor|passes/fold_batch|quantize/(histogram|insert))[^.]*\\.cpp$")
if(NOT DELEGRAPH_SANITIZE)
    set(vectorizer $<$<CONFIG:Release>:-O3>)
endif()
set_source_files_properties(${loops} PROPERTIES COMPILE_OPTIONS "${vectorizer};-fwrapv")

# What is installed: the public API, and none of the engine's own symbols.
add_library(delegraph_library SHARED api/delegraph.cpp)
set_target_properties(delegraph_library PROPERTIES OUTPUT_NAME delegraph EXPORT_NAME engine VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})
target_compile_definitions(delegraph_library PRIVATE DELEGRAPH_VERSION="${PROJECT_VERSION}")
target_compile_features(delegraph_library INTERFACE cxx_std_17)
target_link_libraries(delegraph_library PRIVATE delegraph_engine nlohmann_json::nlohmann_json)
target_link_options(delegraph_library PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
