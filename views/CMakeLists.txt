file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(delegraph_views STATIC ${sources})
set_target_properties(delegraph_views PROPERTIES AUTOMOC ON)
target_link_libraries(delegraph_views PUBLIC delegraph_engine Qt6::Widgets)
