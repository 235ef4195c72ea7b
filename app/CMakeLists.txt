find_package(CLI11 REQUIRED)

# A sanitizer brings an allocator of its own.
add_library(delegraph_allocator INTERFACE)
if(NOT DELEGRAPH_SANITIZE)
    find_package(mimalloc REQUIRED)
    target_sources(delegraph_allocator INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/allocator.cpp)
    target_link_libraries(delegraph_allocator INTERFACE mimalloc)
endif()

add_library(delegraph_flags STATIC recipe_flags.cpp signals.cpp usage_files.cpp)
target_compile_definitions(delegraph_flags PUBLIC DELEGRAPH_VERSION="${PROJECT_VERSION}")
target_link_libraries(delegraph_flags PUBLIC delegraph_engine CLI11::CLI11)

add_executable(delegraph-cli cli/main.cpp cli/commands.cpp cli/command_support.cpp cli/explain.cpp cli/profile.cpp
               cli/tune.cpp cli/check.cpp)
target_link_libraries(delegraph-cli PRIVATE delegraph_allocator delegraph_flags)

pkg_check_modules(graphviz REQUIRED IMPORTED_TARGET libgvc)
add_executable(delegraph-layout layout_worker/main.cpp)
find_library(DOT_LAYOUT_PLUGIN gvplugin_dot_layout HINTS ${graphviz_LIBDIR} PATH_SUFFIXES graphviz REQUIRED)
target_link_libraries(delegraph-layout PRIVATE PkgConfig::graphviz ${DOT_LAYOUT_PLUGIN})
set_target_properties(delegraph-layout PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

foreach(target delegraph_flags delegraph-cli)
    optimize_lightly(${target})
    compile_by_folder(${target})
endforeach()

if(DELEGRAPH_PYTHON)
    add_subdirectory(python)
endif()
if(NOT DELEGRAPH_WINDOW)
    return()
endif()

add_library(delegraph_window STATIC desktop/main_window.cpp desktop/commands.cpp desktop/export_commands.cpp desktop/file_commands.cpp
            desktop/help_commands.cpp desktop/lesson_commands.cpp desktop/view_commands.cpp desktop/workspace.cpp)
set_target_properties(delegraph_window PROPERTIES AUTOMOC ON)
target_link_libraries(delegraph_window PUBLIC delegraph_views)

add_executable(delegraph desktop/main.cpp)
target_link_libraries(delegraph PRIVATE delegraph_allocator delegraph_window delegraph_flags)
add_dependencies(delegraph delegraph-layout)

foreach(target delegraph_window delegraph)
    optimize_lightly(${target})
    compile_by_folder(${target})
endforeach()

# The window looks for these beside itself, here as where it is installed.
file(GLOB_RECURSE resources RELATIVE ${PROJECT_SOURCE_DIR}/resources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/*)
file(GLOB_RECURSE stale RELATIVE ${PROJECT_BINARY_DIR}/share/delegraph ${PROJECT_BINARY_DIR}/share/delegraph/*)
list(REMOVE_ITEM stale ${resources})
foreach(name ${stale})
    file(REMOVE ${PROJECT_BINARY_DIR}/share/delegraph/${name})
endforeach()
foreach(name ${resources})
    configure_file(${PROJECT_SOURCE_DIR}/resources/${name} ${PROJECT_BINARY_DIR}/share/delegraph/${name} COPYONLY)
endforeach()
file(GLOB pages RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*)
foreach(name README.md CHANGELOG.md ${pages})
    add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/share/doc/delegraph/${name} DEPENDS ${PROJECT_SOURCE_DIR}/${name}
        COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/${name} ${PROJECT_BINARY_DIR}/share/doc/delegraph/${name})
    list(APPEND manual ${PROJECT_BINARY_DIR}/share/doc/delegraph/${name})
endforeach()
add_custom_target(delegraph_manual DEPENDS ${manual})
add_dependencies(delegraph_window delegraph_manual)
