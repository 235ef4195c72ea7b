add_library(delegraph_random_graph STATIC random_graph.cpp)
target_link_libraries(delegraph_random_graph PUBLIC delegraph_engine)
add_executable(random-graph random_graph_main.cpp)
target_link_libraries(random-graph PRIVATE delegraph_random_graph)

add_executable(tuning-rivals conformance/tuning_rivals.cpp)
target_link_libraries(tuning-rivals PRIVATE delegraph_engine)

add_executable(delegraph-timings bench/timings.cpp bench/peak.cpp)
target_link_libraries(delegraph-timings PRIVATE delegraph_allocator delegraph_window)

add_library(delegraph_parsers STATIC fuzz/parsers.cpp)
target_link_libraries(delegraph_parsers PUBLIC delegraph_engine)
add_executable(fuzz-seeds fuzz/seeds.cpp)
target_link_libraries(fuzz-seeds PRIVATE delegraph_parsers)
# Only Clang can link it, but every build checks that it compiles.
add_library(delegraph_fuzzer OBJECT fuzz/fuzzer.cpp)
target_link_libraries(delegraph_fuzzer PUBLIC delegraph_parsers)
if(DELEGRAPH_SANITIZE MATCHES fuzzer)
    add_executable(fuzzer)
    target_link_libraries(fuzzer PRIVATE delegraph_fuzzer)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

add_library(delegraph_test_support STATIC support.cpp)
target_link_libraries(delegraph_test_support PUBLIC delegraph_engine Qt6::Test)
# Folders come from the environment, so that compiled tests can be cached across checkouts.
set(environment
    DELEGRAPH_SOURCE=${PROJECT_SOURCE_DIR} QT_QPA_PLATFORM=offscreen XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR}/config)

file(GLOB_RECURSE suites CONFIGURE_DEPENDS test_*.cpp)
if(DELEGRAPH_SANITIZE)
    # Such a build is not installed.
    list(FILTER suites EXCLUDE REGEX test_installed)
endif()
foreach(suite ${suites})
    cmake_path(GET suite STEM name)
    add_executable(${name} ${suite})
    set_target_properties(${name} PROPERTIES AUTOMOC ON)
    target_compile_options(${name} PRIVATE -O0)
    target_link_libraries(${name} PRIVATE delegraph_test_support)
    add_test(NAME ${name} COMMAND ${name} -silent)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endforeach()
# Its last lesson is a search of a thousand trials, which takes far longer under a sanitizer.
set_tests_properties(test_course PROPERTIES TIMEOUT 1800 ENVIRONMENT "${environment};QTEST_FUNCTION_TIMEOUT=1800000")
foreach(name test_random test_cures test_folds)
    target_link_libraries(${name} PRIVATE delegraph_random_graph)
endforeach()
target_link_libraries(test_finds PRIVATE delegraph_parsers)
target_link_libraries(test_limits PRIVATE PkgConfig::libzip)
if(TARGET test_installed)
    target_link_libraries(test_installed PRIVATE delegraph_views)
endif()
foreach(name test_window test_workbench test_accuracy_panel test_time_panel test_tune_page test_first_screen
             test_lessons test_course test_mishaps)
    target_link_libraries(${name} PRIVATE delegraph_window)
endforeach()
