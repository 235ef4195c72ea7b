find_package(fmt REQUIRED)
find_package(tl-expected REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(hwy REQUIRED)
find_package(pugixml REQUIRED)
find_path(FP16_INCLUDE_DIR fp16.h REQUIRED)
# It must be of the headers' version, and ExecuTorch puts another on the PATH.
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_program(FLATC flatc HINTS ${FLATBUFFERS_INCLUDE_DIR}/../bin REQUIRED)
# Its CMake package is broken in Debian 12.
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(images REQUIRED IMPORTED_TARGET libpng libjpeg libexif)
pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET sndfile)

file(GLOB_RECURSE schemas CONFIGURE_DEPENDS *.fbs)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
foreach(schema ${schemas})
    cmake_path(GET schema STEM name)
    add_custom_command(
        OUTPUT ${generated}/${name}_generated.h
        COMMAND ${FLATC} --cpp --scoped-enums -o ${generated} ${schema}
        DEPENDS ${schema})
    list(APPEND schema_headers ${generated}/${name}_generated.h)
endforeach()

add_library(delegraph_engine_headers INTERFACE)
target_include_directories(delegraph_engine_headers INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(delegraph_engine_headers SYSTEM INTERFACE ${FP16_INCLUDE_DIR})
target_link_libraries(delegraph_engine_headers INTERFACE fmt::fmt tl::expected Threads::Threads)

# Loops over tensors need the vectorizer. Accumulators wrap, as they do in hardware.
file(GLOB_RECURSE loops CONFIGURE_DEPENDS kernels/*.cpp ops/*.cpp cures/*.cpp)
foreach(source ir/tensor.cpp passes/fold_batch_norm.cpp quantize/histogram.cpp quantize/kept_ranges.cpp
               quantize/weights.cpp)
    list(APPEND loops ${CMAKE_CURRENT_SOURCE_DIR}/${source})
endforeach()
add_library(delegraph_loops OBJECT ${loops})
target_link_libraries(delegraph_loops PRIVATE delegraph_engine_headers hwy::hwy)
target_compile_options(delegraph_loops PRIVATE -fwrapv)
if(NOT DELEGRAPH_SANITIZE)
    target_compile_options(delegraph_loops PRIVATE $<$<CONFIG:Release>:-O3>)
endif()

# Highway includes these files again for each instruction set.
set_source_files_properties(kernels/code_runs.cpp kernels/code_tiles.cpp kernels/narrowing.cpp kernels/tiles.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
compile_by_folder(delegraph_loops)

file(GLOB_RECURSE reports CONFIGURE_DEPENDS report/*.cpp export/*.cpp session/*.cpp)
add_library(delegraph_reports OBJECT ${reports})
target_link_libraries(delegraph_reports PRIVATE delegraph_engine_headers nlohmann_json::nlohmann_json)
optimize_lightly(delegraph_reports)
compile_by_folder(delegraph_reports)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${loops} ${reports} ${CMAKE_CURRENT_SOURCE_DIR}/api/delegraph.cpp)
add_library(delegraph_engine STATIC ${sources} ${schema_headers})
compile_by_folder(delegraph_engine)
# A change to the list of passes then recompiles these, and not their folders.
set_source_files_properties(targets/arm/arm.cpp targets/neutron/neutron.cpp 
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(delegraph_engine SYSTEM PRIVATE ${generated})
target_link_libraries(delegraph_engine
    PUBLIC delegraph_engine_headers
    PRIVATE delegraph_loops delegraph_reports nlohmann_json::nlohmann_json PkgConfig::libzip PkgConfig::images
            PkgConfig::sndfile pugixml::pugixml tsl::robin_map TBB::tbb)

# What is installed: the public API, and none of the engine's own symbols.
add_library(delegraph_library SHARED api/delegraph.cpp)
optimize_lightly(delegraph_library)
set_target_properties(delegraph_library PROPERTIES OUTPUT_NAME delegraph EXPORT_NAME engine VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})
target_compile_definitions(delegraph_library PRIVATE DELEGRAPH_VERSION="${PROJECT_VERSION}")
target_compile_features(delegraph_library INTERFACE cxx_std_17)
target_link_libraries(delegraph_library PRIVATE delegraph_engine nlohmann_json::nlohmann_json)
target_link_options(delegraph_library PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
