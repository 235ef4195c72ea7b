find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)

nanobind_add_module(_engine STABLE_ABI NB_SUPPRESS_WARNINGS bindings.cpp calls.cpp)
target_link_libraries(_engine PRIVATE delegraph_engine nlohmann_json::nlohmann_json)
target_compile_definitions(_engine PRIVATE DELEGRAPH_VERSION="${PROJECT_VERSION}")
# Other extensions in the process may have their own fmt, JSON or C++ library.
target_link_options(_engine PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(_engine delegraph-cli delegraph-layout)

if(SKBUILD)
    file(GLOB licence ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
    configure_file(${licence} nanobind-licence.txt COPYONLY)
    install(TARGETS _engine DESTINATION delegraph)
    install(TARGETS delegraph-cli delegraph-layout DESTINATION delegraph/bin)
    return()
endif()

# With build/python on its path, Python imports the package from the checkout.
set(package ${PROJECT_BINARY_DIR}/python/delegraph)
set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/delegraph CONFIGURE_DEPENDS delegraph/*.py)
foreach(name ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/delegraph/${name} ${package}/${name} SYMBOLIC)
endforeach()
